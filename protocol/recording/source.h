#pragma once

#include "profile/model/builder.h"

namespace stackwire {

/// Samples a second. Much faster, and taking the samples is all that a program does.
inline constexpr int kMaxRate = 10'000;

struct SourceInfo {
  std::string title;
  /// Shown under the title in chrome://inspect.
  std::string url;
  /// Such as "native". It is the `format` of the source's profiles.
  std::string runtime;
};

/// Something that samples a running program. Its times are on `Clock::monotonic`.
///
/// `start`, `flush` and `stop` may block, throw `Error`, and are never called at once.
class Source {
 public:
  virtual ~Source() = default;

  /// These two are called from any thread at any time, and must not block.
  [[nodiscard]] virtual SourceInfo info() const = 0;
  /// Whether the program has gone for good.
  [[nodiscard]] virtual bool ended() const = 0;

  /// Sampling is live when this returns.
  virtual void start(Duration interval) = 0;
  /// Hands over all that was sampled since the last call. `batch` is new each time.
  virtual void flush(ProfileBuilder& batch) = 0;
  /// The same, for the last time until the next start.
  virtual void stop(ProfileBuilder& batch) = 0;
};

}  // namespace stackwire
