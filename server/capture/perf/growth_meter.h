#pragma once

#include "server/capture/perf/page_faults.h"
#include "server/capture/perf/perf_events.h"
#include "server/capture/tasks/task_table.h"

namespace stackwire::native {

/// The part of the perf sampler that measures `resident_growth`. It gives each page fault its
/// weight in bytes, and emits the growth that no fault shows as a sample with no address.
class GrowthMeter {
 public:
  GrowthMeter(PerfEvents& events, TaskTable& tasks) : events_(events), tasks_(tasks) {}

  /// Empties the rings that have every fault, and adds those of huge pages to `records`.
  void take_huge_faults(std::vector<HeldRecord>& records);
  /// Turns the fault's period from the size of its page into its weight, which may be 0.
  void weigh(Record& fault);
  /// To be called after each turn's faults, which are all those before `now`.
  void finish_turn(Timestamp now);

 private:
  struct MeteredProcess {
    GrowthAccount account;
    /// A reading of anonymous memory. It goes into `account` in the next turn, when the faults
    /// before it are known.
    std::optional<std::int64_t> reading;
  };

  void read_processes(Timestamp now);

  PerfEvents& events_;
  TaskTable& tasks_;
  RepeatedFaults repeats_;
  FaultBudget budget_;
  std::map<int, MeteredProcess> processes_;
  bool has_readings_ = false;
  Timestamp next_reading_;
  Timestamp next_resumption_;
};

}  // namespace stackwire::native
