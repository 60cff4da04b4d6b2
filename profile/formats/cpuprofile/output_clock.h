#pragma once

#include "profile/base/time.h"

namespace stackwire {

/// Turns a profile's times into the integer microseconds of traces and cpuprofiles.
///
/// Times are unchanged where viewers can represent them. Epoch times lose digits as floating-point
/// milliseconds, and DevTools treats a time of 0 as missing, so such profiles get another origin.
class OutputClock {
 public:
  explicit OutputClock(Timestamp first) {
    constexpr std::int64_t kLargest = 100'000'000'000'000;  // Three years of uptime.
    constexpr std::int64_t kRebasedStart = 1'000'000;
    const std::int64_t start = to_microseconds(first.time_since_epoch());
    if (start <= 0 || start > kLargest) origin_ = start - kRebasedStart;
  }

  std::int64_t operator()(Timestamp time) const {
    return to_microseconds(time.time_since_epoch()) - origin_;
  }
  /// What to add to an output time to get the profile's own.
  [[nodiscard]] std::int64_t origin() const { return origin_; }

 private:
  std::int64_t origin_ = 0;
};

}  // namespace stackwire
