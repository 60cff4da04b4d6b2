#pragma once

#include "agent/heap/ring.h"
#include "profile/base/time.h"

namespace stackwire::native {

/// Decides how often a process's sampling interval is doubled. A short program is sampled in full,
/// and one that goes on allocating fast is held to about 2,000 samples a second.
class SampleBudget {
 public:
  /// A sample for which the thread waits costs as much as this many others.
  static constexpr int kCostWithWait = 8;

  /// Returns the number of doublings from now on.
  std::uint8_t spend(int cost, Timestamp now) {
    const double seconds = std::chrono::duration<double>(std::max(now, last_) - last_).count();
    last_ = std::max(now, last_);
    left_ = std::min(left_ + seconds * kPerSecond, kMost) - cost;
    if (left_ < 0) {
      doublings_ = std::min(doublings_ + 1, heap::kMostDoublings);
      left_ = kAfterChange;
    }
    for (; doublings_ > 0 && left_ > 4 * kAfterChange; left_ -= 3 * kAfterChange) --doublings_;
    return doublings_;
  }

 private:
  static constexpr double kPerSecond = 2000;
  static constexpr double kMost = 20'000;
  static constexpr double kAfterChange = 250;

  double left_ = kMost;
  Timestamp last_;
  unsigned doublings_ = 0;
};

}  // namespace stackwire::native
