#pragma once

#include "server/capture/tasks/sampler.h"
#include "server/capture/tasks/task_table.h"

namespace stackwire::native {

/// Emits the kernel's account of each thread that has run. Where there are no records of context
/// switches, it also finds out which threads run and wait. It reads only the active ones, and
/// searches the parked ones when a process's CPU clock shows time that those do not explain.
class ProcPoller final : public Sampler {
 public:
  ProcPoller(const CapturePlan& plan, TaskTable& tasks);

  Timestamp run() override;
  void catch_up(Timestamp now) override;

  /// Makes the threads that have woken active, and parks those that have long been idle.
  void update_active_threads();
  /// Updates `use`, `scheduling` and `blocked_since`. Returns false if the thread has been removed.
  bool poll(Task& task);
  /// Emits totals that have just been read. The times in `reading` are filled in from `use`.
  void report(Task& task, const CpuUse& use, CpuReading reading);

 private:
  void poll_all_active();
  void read_clocks();
  /// Reads parked threads until the process's time is explained, or until `end`.
  void search(int pid, TaskProcess& process, Timestamp end);
  void park_idle_threads();
  bool remove(Task& task);

  TaskTable& tasks_;
  /// Whether the polls report waits when context switches are not recorded.
  bool tells_waits_;
  std::optional<Duration> period_;
  /// The threads that the present round has yet to read.
  std::vector<int> round_;
  /// The processes with unexplained time.
  std::set<int> pids_to_search_;
  Timestamp next_run_;
  Timestamp next_clock_reading_;
};

}  // namespace stackwire::native
