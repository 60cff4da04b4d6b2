#pragma once

#include "server/capture/tasks/sampler.h"
#include "server/capture/tasks/task_table.h"
#include "server/capture/waits/call_facts.h"

namespace stackwire::native {

/// Reads the stack and the cause of each wait that is open at its turn, without stopping the
/// thread. A blocked thread's stack does not change, so one read serves the whole wait. It reads
/// the youngest waits too, since they are the sample from which `ShortWaits` estimates the missed
/// ones.
class BlockedStackReader final : public Sampler {
 public:
  /// `scripts` may be null.
  BlockedStackReader(const CapturePlan& plan, TaskTable& tasks, ScriptReaders* scripts,
                     std::shared_ptr<const FileAccess> files);

  Timestamp run() override;
  void catch_up(Timestamp now) override;

  /// A sample of where a blocked thread is. There is none if the thread has had a turn since `use`
  /// was read, as its stack may then not fit its registers.
  std::optional<HeldRecord> read_stack(Task& task, const tracee::Snapshot& snapshot,
                                       const CpuUse& use);

 private:
  void schedule(Task& task, Timestamp due);
  /// `paused_at` is set if stackwire was paused just before this turn.
  void read_next(std::optional<Timestamp> paused_at = std::nullopt);
  void read_wait(Task& task);
  void explain_refusal(int pid);

  TaskTable& tasks_;
  ScriptReaders* scripts_;
  std::uint32_t stack_bytes_;
  bool is_wall_;
  CallFacts facts_;
  /// When each thread is to be read.
  std::set<std::pair<Timestamp, int>> due_reads_;
  /// The time that reads may still take, and when that was last worked out.
  Duration allowance_;
  Timestamp allowed_at_ = monotonic_now();
  Timestamp refusal_reported_at_;
  bool is_first_batch_ = true;
};

}  // namespace stackwire::native
