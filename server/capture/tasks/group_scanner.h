#pragma once

#include "server/capture/tasks/sampler.h"
#include "server/capture/tasks/task_table.h"

namespace stackwire::native {

/// Finds the processes that enter a `ProcessGroup` from outside, as a restarted service does. The
/// descendants of a process that is recorded are found by the samplers themselves.
class GroupScanner final : public Sampler {
 public:
  /// `finder` fills the task table, and has joined `first_members`.
  GroupScanner(ProcessGroup& group, TaskTable& tasks, Sampler& finder, std::set<int> first_members)
      : group_(group), tasks_(tasks), finder_(finder), handled_(std::move(first_members)) {}

  Timestamp run() override;

 private:
  ProcessGroup& group_;
  TaskTable& tasks_;
  Sampler& finder_;
  /// The members that have been looked at, so that one which is refused is tried only once.
  std::set<int> handled_;
  Timestamp next_scan_;
};

}  // namespace stackwire::native
