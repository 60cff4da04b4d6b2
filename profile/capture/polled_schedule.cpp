#include "profile/capture/polled_schedule.h"

#include <algorithm>
#include <utility>

namespace stackwire::native {

std::vector<ActivityChange> changes_between(const ScheduleTotals& before,
                                            const ScheduleTotals& after, TimeRange unseen) {
  Duration left = std::max(after.time - before.time, Duration{});
  const auto take = [&left](Duration wanted) {
    const Duration part = std::clamp(wanted, Duration{}, left);
    left -= part;
    return part;
  };
  const Duration stopped = take(after.stopped - before.stopped);
  const Duration preempted = take(after.preempted - before.preempted);
  const Duration running = take(after.running - before.running);

  // The rest belongs to the wait that was open, to the one that is open now, and to those that no
  // poll saw. The old wait ended, and the new one began, between two polls: on average, halfway.
  const std::int64_t begun = std::clamp<std::int64_t>(after.waits - before.waits, 0, UINT32_MAX);
  const std::int64_t missed = begun > 0 && after.is_blocked ? begun - 1 : begun;
  const Duration most_of_old = before.is_blocked ? unseen.start - before.time : Duration{};
  const Duration most = most_of_old + (after.is_blocked ? after.time - unseen.end : Duration{});
  const Duration of_seen = take(missed == 0 ? most : std::min(left / (missed + 1), most / 2));
  const double old_share = most > Duration{} ? 1.0 * most_of_old / most : 0;
  const Duration of_missed = missed > 0 ? take(left) : Duration{};

  std::vector<ActivityChange> changes;
  Timestamp time = before.time + std::chrono::duration_cast<Duration>(of_seen * old_share);
  const auto add = [&](Activity activity, Duration length, std::int64_t count = 1) {
    if (length <= Duration{}) return;
    changes.push_back(
        {std::exchange(time, time + length), activity, static_cast<std::uint32_t>(count)});
  };
  add(Activity::preempted, preempted);
  add(Activity::running, running + left);
  add(Activity::stopped, stopped);
  add(Activity::blocked, of_missed, missed);
  changes.push_back({time, after.is_blocked ? Activity::blocked : Activity::running});
  return changes;
}

}  // namespace stackwire::native
