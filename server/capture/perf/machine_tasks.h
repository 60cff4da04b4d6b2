#pragma once

#include "server/capture/tasks/task_table.h"

namespace stackwire::native {

/// Keeps the task table for events that sample whole CPUs. A process that is older than the capture
/// is read from /proc only when it first runs, so idle ones cost nothing.
class MachineTasks {
 public:
  explicit MachineTasks(TaskTable& tasks) : tasks_(tasks) {}

  /// Adds the thread that a record of the kernel's is about, unless it is known. Returns false if
  /// the record is to be dropped.
  bool prepare_for(Record& record);
  /// Adds all the threads of these processes, although they may be idle.
  void add_processes(const std::set<int>& pids);
  /// Removes the threads that have gone. The kernel samples a thread after its exit record too.
  void sweep();

 private:
  void add_thread(KernelThreadId id, Timestamp time);

  TaskTable& tasks_;
  /// The threads that were sampled, and had gone before they could be read.
  std::vector<KernelThreadId> gone_;
  /// The threads that have exited since the last full sweep, and in the period before that.
  std::set<int> just_exited_;
  std::set<int> exited_before_;
  bool has_named_others_ = false;
  Timestamp next_full_sweep_;
};

}  // namespace stackwire::native
