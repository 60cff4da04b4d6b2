#include "server/sources/remote/clock_offset.h"

#include <algorithm>

namespace stackwire::remote {
namespace {

/// Two quartz clocks part by less than one in this many.
constexpr int kDriftDivisor = 10'000;
/// Monotonic clocks count from boot, so two that agree this closely are one.
constexpr Duration kSameClock = std::chrono::milliseconds(20);

}  // namespace

void ClockOffset::observe(TimeRange theirs, TimeRange ours) {
  // The two cross only if the clock ran fast. The offset then lay between them.
  auto [lowest, highest] = std::minmax({ours.start - theirs.start, ours.end - theirs.end});
  if (observed_) {
    const Duration drift = std::chrono::abs(ours.end - *observed_) / kDriftDivisor;
    const Duration both_lowest = std::max(lowest, lowest_ - drift);
    const Duration both_highest = std::min(highest, highest_ + drift);
    // If they do not meet, the clock has jumped, as a phone's does when it sleeps.
    if (both_lowest <= both_highest) {
      lowest = both_lowest;
      highest = both_highest;
    }
  }
  lowest_ = lowest;
  highest_ = highest;
  observed_ = ours.end;
}

bool ClockOffset::is_shared() const { return lowest_ <= kSameClock && highest_ >= -kSameClock; }

Duration ClockOffset::estimate() const {
  return is_shared() ? Duration{} : lowest_ + uncertainty();
}

Duration ClockOffset::uncertainty() const {
  return is_shared() ? Duration{} : highest_ / 2 - lowest_ / 2;
}

}  // namespace stackwire::remote
