#pragma once

#include <algorithm>

#include "profile/model/builder.h"

namespace stackwire {

/// The highest rate, in samples per second. At much higher rates, sampling would take all of a
/// program's time.
inline constexpr int kMaxRate = 10'000;

/// The default time between two samples of a thread.
inline constexpr Duration kDefaultInterval = std::chrono::milliseconds(1);

/// The sampling interval that the user or a client has requested, if any.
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
  /// The time between two samples if nobody asks for a rate.
  Duration usual_interval = kDefaultInterval;
};

/// Whether a source can reach its program, which may start late, exit and come back.
enum class Presence : std::uint8_t {
  attached,
  awaited,  ///< The program has not been reached yet.
  refused,  ///< Something answers at the address, but it cannot be recorded.
  gone,     ///< The program was attached, has gone, and may come back.
};

/// What a source is asked for when it starts.
struct SamplingRequest {
  AskedInterval asked_interval;
  /// The metrics that the user requested by name. A source provides those that it supports, or its
  /// default metrics if it supports none of them.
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

  /// `info`, `ended` and `presence` may be called from any thread at any time, and must not block.
  [[nodiscard]] virtual SourceInfo info() const = 0;
  /// Whether the program has gone for good.
  [[nodiscard]] virtual bool ended() const = 0;
  [[nodiscard]] virtual Presence presence() const { return Presence::attached; }
  /// Whether stackwire has started the program, and so may call `restart`. It must not block.
  [[nodiscard]] virtual bool can_restart() const { return false; }
  /// Whether the source samples `resident_growth` only on request. It must not block.
  [[nodiscard]] virtual bool has_growth_on_request() const { return false; }
  /// The resident memory of its processes now, or 0 if that is unknown. Any thread may ask.
  [[nodiscard]] virtual std::int64_t resident_bytes() const { return 0; }

  /// Sampling is live when this returns.
  virtual void start(const SamplingRequest& request) = 0;
  /// Delivers everything sampled since the last call. `batch` is new each time.
  virtual void flush(ProfileBuilder& batch) = 0;
  /// Delivers the remaining samples, and stops sampling until the next `start`.
  virtual void stop(ProfileBuilder& batch) = 0;

  /// Called regularly while sampling. Unlike `flush`, it may hold back samples that are costly to
  /// fetch.
  virtual void poll(ProfileBuilder& batch) { flush(batch); }
  /// The pause between polls. The default leaves little to do when a recording stops.
  virtual Duration poll_every() { return std::chrono::milliseconds(250); }
  /// Called once at first, and then a few times a second while not sampling.
  virtual void stand_by() {}

  /// Ends the program and starts it again, paused before its first instruction until `release`. It
  /// is called only while not sampling.
  virtual void restart() {}
  virtual void release() {}
};

}  // namespace stackwire
