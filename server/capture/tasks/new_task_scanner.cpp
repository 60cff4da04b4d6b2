#include "server/capture/tasks/new_task_scanner.h"

#include <fmt/core.h>

namespace stackwire::native {

NewTaskScanner::NewTaskScanner(const Scope& scope, std::optional<int> adopter, TaskTable& tasks)
    : scope_(scope), adopter_(adopter), tasks_(tasks) {
  add_trees(scope.roots(), false);
}

int NewTaskScanner::latest_id() {
  std::string_view text = loadavg_.read();
  text.remove_prefix(text.rfind(' ') + 1);
  return static_cast<int>(procfs::take_number(text));
}

void NewTaskScanner::add_trees(const std::set<int>& roots, bool is_new) {
  const Timestamp start = monotonic_now();
  for (const int pid : scope_.with_descendants(roots)) {
    for (const int tid : procfs::threads(pid)) tasks_.discover({pid, tid}, is_new);
  }
  next_full_listing_ =
      start + std::max<Duration>(std::chrono::seconds(1), 200 * (monotonic_now() - start));
}

bool NewTaskScanner::add_if_descendant(int tid) {
  procfs::PolledFile file(fmt::format("/proc/{}/status", tid));
  const std::string_view text = file.read();
  if (text.empty()) return false;
  const auto pid = static_cast<int>(procfs::number_of(text, "Tgid"));
  const auto parent = static_cast<int>(procfs::number_of(text, "PPid"));
  if (tasks_.processes().contains(pid) ||
      (pid != getpid() && (tasks_.processes().contains(parent) || parent == adopter_))) {
    tasks_.discover({pid, tid}, true);
  }
  return true;
}

Timestamp NewTaskScanner::run() {
  constexpr int kMostIds = 4096;
  const Timestamp now = monotonic_now();
  if (now < next_scan_) return Timestamp::max();
  next_scan_ = now + std::chrono::microseconds(500);
  if (Task* first = tasks_.is_before_exec() ? tasks_.find(scope_.pid) : nullptr)
    tasks_.read_status(*first);

  const int earlier = std::exchange(latest_, latest_id());
  const bool has_lost_track = latest_ < earlier || latest_ - earlier > kMostIds;
  // The full listing also finds new tasks where a container fakes /proc/loadavg.
  if (has_lost_track || now >= next_full_listing_) {
    std::set<int> known;
    for (const auto& [pid, process] : tasks_.processes()) {
      if (!process.tids.empty()) known.insert(pid);
    }
    add_trees(known, true);
  }
  for (const int tid : std::exchange(not_found_, {})) add_if_descendant(tid);
  for (int tid = earlier + 1; tid <= latest_ && !has_lost_track; ++tid) {
    if (!add_if_descendant(tid)) not_found_.push_back(tid);
  }
  return Timestamp::max();
}

}  // namespace stackwire::native
