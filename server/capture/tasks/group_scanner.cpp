#include "server/capture/tasks/group_scanner.h"

#include "server/system/cpu_clock.h"

namespace stackwire::native {

Timestamp GroupScanner::run() {
  constexpr int kTimeForEachCost = 200;
  const Timestamp now = monotonic_now();
  if (now < next_scan_) return next_scan_;
  const Duration start = own_cpu_time();
  std::set<int> members = group_.scan();
  next_scan_ = now + std::clamp<Duration>(kTimeForEachCost * (own_cpu_time() - start),
                                          std::chrono::milliseconds(50), std::chrono::seconds(1));
  // The table must know of every process that has inherited perf events, or it would get them
  // twice.
  if (members != handled_) finder_.catch_up(monotonic_now());
  std::set<int> roots;
  for (const int pid : members) {
    if (handled_.contains(pid) || tasks_.has_process(pid)) continue;
    const std::optional<procfs::Status> status = procfs::status(pid, pid);
    if (status && !tasks_.has_process(status->parent)) roots.insert(pid);
  }
  handled_ = std::move(members);
  if (!roots.empty()) finder_.join(roots);
  return next_scan_;
}

}  // namespace stackwire::native
