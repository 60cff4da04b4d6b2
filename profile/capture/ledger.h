#pragma once

#include <map>

#include "profile/capture/cpu_account.h"
#include "profile/capture/short_waits.h"
#include "profile/model/copy.h"

namespace stackwire::native {

/// Accounts for the time of every thread, and writes it into a builder. It checks two sums for each
/// thread: sampled, kernel and unattributed time equal the kernel's account of its CPU time, and
/// running, blocked, preempted and stopped time equal its life.
class Ledger {
 public:
  struct Options {
    /// With `Pacing::cpu_clock`, a sample's period is read as nanoseconds of CPU time.
    Pacing pacing = Pacing::cpu_clock;
    /// Whether a new thread's context switches will be recorded.
    bool with_switches = false;
    /// Whether the stacks of all but the shortest waits follow.
    bool with_wait_stacks = false;
    /// Set if there are readings of the kernel's accounts. Otherwise the weights of samples are not
    /// corrected.
    std::optional<CpuAccount::Rules> cpu_rules;
    /// Whether samples stand for wall time, and so include the waits.
    bool is_wall = false;
    /// Whether allocations are sampled.
    bool with_blocks = false;
  };

  Ledger(Options options, ProfileBuilder& builder) : options_(options), builder_(builder) {}

  /// Takes any record but a sample, a mapping, an await or a release. The records must come in time
  /// order.
  void add(const Record& record);
  /// Takes a `SampleRecord`. `sample` has its time, and its stack and labels in the builder.
  void add_sample(const Record& record, Sample sample);
  /// Takes a sample of the metric `await`. A task is part of no thread's life, so no sum has it.
  void add_await(std::int32_t pid, const Sample& sample);
  /// Adds the thread, with its name, to the present batch, for data that the ledger does not write.
  void mention(std::int32_t tid);

  [[nodiscard]] bool is_alive(std::int32_t tid) const;
  [[nodiscard]] bool has_threads(std::int32_t pid) const;

  /// Completes the builder up to `now`. The caller may then empty the builder, and go on. Unless
  /// the batch `is_final`, some recent time is held back until more is known about it.
  void close_batch(Timestamp now, bool is_final);

 private:
  /// Compares the clock of a process, or of all of them, with the time that their threads explain.
  struct ClockAccount {
    std::optional<Duration> reading;
    Duration explained{};
    Duration earlier_gap{};
  };
  struct ProcessState {
    std::string name;
    std::string subject;
    std::string cgroup;
    std::size_t live_threads = 0;
    ClockAccount clock;
    /// The process's time in the kernel as read for this batch, and how much of that has been
    /// attributed to its threads.
    std::optional<Duration> kernel_time;
    Duration kernel_time_shown{};
  };
  struct ThreadState {
    std::int32_t pid = 0;
    std::int32_t tid = 0;
    /// For a process, the thread that started it.
    std::int32_t forker_tid = 0;
    std::string name;
    bool exited = false;
    bool has_sample = false;
    /// The thread's index in the present batch.
    std::optional<ThreadIndex> index;
    WaitTracker life;
    std::unique_ptr<CpuAccount> cpu;
    CpuAccount::Totals written;
    ShortWaits short_waits;
    /// Whether the thread has had no record since a batch was closed. Its stacks are then in
    /// `held_stacks_`.
    bool is_held = false;
  };
  /// CPU time with no stack, which is written once it is known to matter.
  struct Unattributed {
    ThreadState* thread = nullptr;
    TimeRange within;
    Duration amount{};
    /// The stack that the time is shown under, if that can be estimated.
    StackId callers = StackId::idle;
  };

  void on(const Record& record, const NameRecord& name);
  void on(const Record& record, const ForkRecord& fork);
  void on(const Record& record, const ExitRecord& exit);
  void on(const Record& record, const SwitchRecord& change);
  void on(const Record& record, CpuReading reading);
  void on(const Record& record, const ProcessReading& reading);
  void on(const Record& record, const StopRecord& stop);
  void on(const Record& record, const CounterRecord& counter);
  void on(const Record& record, const LossRecord& lost);
  void on(const Record& /*record*/, const Diagnostic& diagnostic) { builder_.warn(diagnostic); }
  void on(const Record& record, const MarkerRecord& marker);
  void on(const Record& /*record*/, const SampleRecord& /*sample*/) {}
  void on(const Record& /*record*/, const MapRecord& /*map*/) {}
  void on(const Record& /*record*/, const AwaitRecord& /*await*/) {}
  void on(const Record& /*record*/, const ReleaseRecord& /*release*/) {}

  /// Returns null for an unknown thread. The thread's stacks are in the builder afterwards.
  ThreadState* find_thread(std::int32_t tid);
  ThreadState& thread_of(std::int32_t pid, std::int32_t tid);
  /// The thread on which the time of a whole process is shown.
  ThreadState& main_thread_of(std::int32_t pid);
  void explain_wait(ThreadState& thread, Timestamp time, StackId stack, const WaitFacts& facts);

  // The functions below write into the builder, and are defined in ledger_batches.cpp.
  ThreadIndex index_in_builder(ThreadState& thread);
  StackId heading(const FunctionView& function);
  void write_stretches(ThreadState& thread);
  void write_wait(ThreadState& thread, const Stretch& stretch, bool is_estimated);
  void write_wall_time(ThreadState& thread, TimeRange time, StackId stack);
  void write_spread(ThreadState& thread, StackId stack, TimeRange within, Duration amount);
  void settle(ThreadState& thread, bool is_final);
  /// Completes a thread whose id is about to be reused.
  void retire(ThreadState& thread);
  void write_names(const ThreadState& thread);
  void settle_clock(std::int32_t pid, ClockAccount& clock, Timestamp now, bool is_final);
  void estimate_callers_of_unattributed();
  void write_unattributed();
  void report_coverage();
  static void copy_stacks(ThreadState& thread, StackCopier& copier);
  /// Brings a held thread's stacks into the builder, and its life up to the start of this batch.
  void resume(ThreadState& thread);
  /// Resumes the threads that this batch is to write. Returns whether it resumed all threads.
  bool resume_due_threads(bool is_final);
  void hold_threads(bool were_all_resumed);

  Options options_;
  ProfileBuilder& builder_;
  std::map<std::int32_t, ProcessState> processes_;
  std::map<std::int32_t, ThreadState> threads_;
  WaitTracker::Stretches stretches_;
  /// Keeps the stacks of open waits and of last samples while the builder is emptied.
  std::optional<ProfileBuilder> held_stacks_;
  std::optional<StackCopier> from_held_stacks_;
  std::size_t batches_without_parked_ = 0;

  std::optional<std::int32_t> root_pid_;
  ClockAccount tree_clock_;
  std::optional<Timestamp> began_;
  Timestamp last_closed_;
  std::vector<Unattributed> unattributed_;
  /// The totals of all threads since the last final batch.
  CpuAccount::Totals coverage_;
  std::uint64_t missed_threads_ = 0;
};

}  // namespace stackwire::native
