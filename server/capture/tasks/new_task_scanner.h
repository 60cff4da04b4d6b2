#pragma once

#include "server/capture/tasks/sampler.h"
#include "server/capture/tasks/task_table.h"

namespace stackwire::native {

/// Finds the threads and processes that start, without tracing anything. The kernel hands out ids
/// in rising order and shows the latest in /proc/loadavg, so the cost follows how many start on the
/// machine, and not how many there are.
class NewTaskScanner final : public Sampler {
 public:
  /// Adds the threads that exist now. `adopter` is the process that becomes the parent of the first
  /// process's orphans, if it has no other children.
  NewTaskScanner(const Scope& scope, std::optional<int> adopter, TaskTable& tasks);

  Timestamp run() override;
  void join(const std::set<int>& roots) override { add_trees(roots, false); }

 private:
  int latest_id();
  /// Adds these processes and their descendants. With `is_new`, all of their time counts.
  void add_trees(const std::set<int>& roots, bool is_new);
  /// Returns false if there is no task with this id.
  bool add_if_descendant(int tid);

  const Scope& scope_;
  std::optional<int> adopter_;
  TaskTable& tasks_;
  procfs::PolledFile loadavg_{"/proc/loadavg"};
  int latest_ = latest_id();
  /// An id is handed out a moment before its task shows in /proc, so these are tried once more.
  std::vector<int> not_found_;
  Timestamp next_scan_;
  Timestamp next_full_listing_;
};

}  // namespace stackwire::native
