#pragma once

#include <algorithm>

#include "profile/model/builder.h"

namespace stackwire {

/// The highest rate, in samples a second. Far above it, being sampled takes all of a program's
/// time.
inline constexpr int kMaxRate = 10'000;

/// The time between two samples of a thread, where nobody has asked for a rate.
inline constexpr Duration kDefaultInterval = std::chrono::milliseconds(1);

/// The time between two samples that the user or a client has asked for, if any has.
using AskedInterval = std::optional<Duration>;

inline std::int64_t rate_of(AskedInterval interval) {
  return std::chrono::seconds(1) / interval.value_or(kDefaultInterval);
}

struct SourceInfo {
  std::string title;
  /// Shown under the title in chrome://inspect.
  std::string url;
  /// Such as "native". It is the `format` of the source's profiles.
  std::string runtime;
};

/// Whether a source can reach its program, which may start late, exit and come back.
enum class Presence : std::uint8_t {
  attached,
  awaited,  ///< It has not been reached yet.
  refused,  ///< Something answers, and cannot be recorded as it was named.
  gone,     ///< It was attached, and is awaited again.
};

/// What a source is asked for when it starts.
struct SamplingRequest {
  AskedInterval asked_interval;
  /// The metrics that the operator asked for by name. A source gives those that it can, and its
  /// usual ones if it can give none of them.
  std::vector<std::string> metrics;

  [[nodiscard]] Duration interval() const { return asked_interval.value_or(kDefaultInterval); }
  [[nodiscard]] bool asks_for(std::string_view metric) const {
    return std::ranges::find(metrics, metric) != metrics.end();
  }
};

/// Something that samples a running program. Its times are on `Clock::monotonic`.
///
/// The methods that are not const may block and throw `Error`. One thread calls them all.
class Source {
 public:
  virtual ~Source() = default;

  /// These three are called from any thread at any time, and must not block.
  [[nodiscard]] virtual SourceInfo info() const = 0;
  /// Whether the program has gone for good.
  [[nodiscard]] virtual bool ended() const = 0;
  [[nodiscard]] virtual Presence presence() const { return Presence::attached; }
  /// Whether stackwire has started the program, and so may call `restart`. It must not block.
  [[nodiscard]] virtual bool can_restart() const { return false; }
  /// Whether it samples `resident_growth` only if a start asks for that. It must not block.
  [[nodiscard]] virtual bool has_growth_on_request() const { return false; }
  /// The resident memory of its processes now, or 0 if that is unknown. Any thread may ask.
  [[nodiscard]] virtual std::int64_t resident_bytes() const { return 0; }

  /// Sampling is live when this returns.
  virtual void start(const SamplingRequest& request) = 0;
  /// Hands over all that was sampled since the last call. `batch` is new each time.
  virtual void flush(ProfileBuilder& batch) = 0;
  /// The same, for the last time until the next start.
  virtual void stop(ProfileBuilder& batch) = 0;

  /// Called regularly while sampling. It may hold back what is costly to hand over.
  virtual void poll(ProfileBuilder& batch) { flush(batch); }
  /// The pause between polls. The default leaves little to do when a recording stops.
  virtual Duration poll_every() { return std::chrono::milliseconds(250); }
  /// Called at first, and then a few times a second while not sampling.
  virtual void stand_by() {}

  /// Ends the program and starts it again, held before its first instruction until `release`. It is
  /// called while not sampling.
  virtual void restart() {}
  virtual void release() {}
};

}  // namespace stackwire
