#include "server/sources/remote/clock_offset.h"

#include <algorithm>

namespace stackwire::remote {
namespace {

/// Two quartz clocks drift apart by less than one part in this many.
constexpr int kDriftDivisor = 10'000;
/// Monotonic clocks count from boot, so two that agree this closely are taken to be the same.
constexpr Duration kSameClock = std::chrono::milliseconds(20);

}  // namespace

void ClockOffset::observe(TimeRange theirs, TimeRange ours) {
  // The starts give a lower bound and the ends an upper one. If the runtime's clock ran fast, they
  // come out swapped, and the offset still lay between them.
  auto [lowest, highest] = std::minmax({ours.start - theirs.start, ours.end - theirs.end});
  if (observed_) {
    const Duration drift = std::chrono::abs(ours.end - *observed_) / kDriftDivisor;
    const Duration both_lowest = std::max(lowest, lowest_ - drift);
    const Duration both_highest = std::min(highest, highest_ + drift);
    // If the old and new bounds do not overlap, the clock has jumped, as a phone's does when it
    // sleeps. Then only the new ones count.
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
