#pragma once

#include "server/capture/tasks/sampler.h"
#include "server/capture/tasks/task_table.h"
#include "server/capture/tasks/tree_clock.h"

namespace stackwire::native {

/// Emits the counters of each process, and the CPU time that the kernel has accounted to it.
class ProcessMeter final : public Sampler {
 public:
  /// `final_peak` gives the most memory that the first process has held, once it has exited. What a
  /// process had used before it was found does not count.
  ProcessMeter(const CapturePlan& plan, TaskTable& tasks,
               std::function<std::optional<std::int64_t>()> final_peak);

  Timestamp run() override;
  void catch_up(Timestamp now) override;

 private:
  void read_counters(int pid, TaskProcess& process);
  void take_baseline(int pid, TaskProcess& process);
  /// Emits the process's clock, and returns its time with that of the children that it waited for.
  Duration read_clock_of(int pid, TaskProcess& process, Timestamp now);
  void emit_memory(int pid, Timestamp time, std::int64_t bytes);

  const CapturePlan& plan_;
  int root_;
  TaskTable& tasks_;
  std::function<std::optional<std::int64_t>()> final_peak_;
  TreeClock tree_clock_;
  Timestamp next_run_;
  /// The first process's peak memory so far, including the time before its exec, and when it was
  /// last read.
  std::int64_t root_peak_ = 0;
  Timestamp root_read_at_;
  bool has_had_children_ = false;
};

}  // namespace stackwire::native
