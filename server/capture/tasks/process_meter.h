#pragma once

#include "server/capture/tasks/sampler.h"
#include "server/capture/tasks/task_table.h"

namespace stackwire::native {

/// Emits the counters of each process, and the CPU time that the kernel has accounted to it.
class ProcessMeter final : public Sampler {
 public:
  /// `final_peak` gives the most memory that the first process has held, once it has exited. What
  /// the processes in `tasks` have used so far does not count.
  ProcessMeter(int root, TaskTable& tasks, std::function<std::optional<std::int64_t>()> final_peak);

  Timestamp run() override;
  void catch_up(Timestamp now) override;

 private:
  void read_counters(int pid, TaskProcess& process);
  void read_subject(int pid, TaskProcess& process);
  void emit_memory(int pid, Timestamp time, std::int64_t bytes);

  int root_;
  TaskTable& tasks_;
  std::function<std::optional<std::int64_t>()> final_peak_;
  /// The CPU time of the processes, and of the children that they had waited for, at the start.
  Duration tree_time_before_{};
  Timestamp next_run_;
  /// The first process's most memory so far, also before its exec, and when it was last read.
  std::int64_t root_peak_ = 0;
  Timestamp root_read_at_;
  bool has_had_children_ = false;
};

}  // namespace stackwire::native
