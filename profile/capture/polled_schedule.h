#pragma once

#include <cstdint>
#include <vector>

#include "profile/base/time.h"

namespace stackwire::native {

/// What a thread does at any moment of its life. `stopped` means stopped by stackwire.
enum class Activity : std::uint8_t { running, blocked, preempted, stopped };

/// The scheduler's totals for a thread at one moment, without what stackwire's stops added to them.
struct ScheduleTotals {
  Timestamp time;
  Duration running{};
  Duration preempted{};
  Duration stopped{};
  std::int64_t waits = 0;
  bool is_blocked = false;
};

struct ActivityChange {
  Timestamp time;
  Activity activity = Activity::running;
  /// How many waits begin, as in `Wait::count`.
  std::uint32_t count = 1;
};

/// Lays out what a thread did between two polls. The sums are the kernel's, and their order is not
/// known. A wait that was open at `before` had ended by `unseen.start`, and one that is open at
/// `after` began after `unseen.end`.
std::vector<ActivityChange> changes_between(const ScheduleTotals& before,
                                            const ScheduleTotals& after, TimeRange unseen);

}  // namespace stackwire::native
