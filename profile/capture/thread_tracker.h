#pragma once

#include <map>

#include "profile/model/builder.h"

#include "profile/capture/missed_threads.h"
#include "profile/model/copy.h"
#include "profile/native/records/records.h"

namespace stackwire::native {

/// Follows threads as they start, are named, wait and exit, and writes that into a builder. Of a
/// record, each call uses the time and the ids.
class ThreadTracker {
 public:
  struct Timing {
    Pacing pacing = Pacing::cpu_clock;
    Duration nominal_period{};
    /// Whether there are records of context switches.
    bool with_switches = false;
    /// Whether the stacks of all but the shortest waits follow.
    bool with_wait_stacks = false;
    /// The sampler's period, if it takes no samples in the kernel. The time that a thread ran
    /// beyond its samples is then shown as `(kernel)`.
    Duration user_only_period{};
  };

  ThreadTracker(Timing timing, ProfileBuilder& builder) : timing_(timing), builder_(builder) {}

  /// `period` is the number of events that the sample stands for, as perf counts them.
  void add_sample(const Record& record, Sample sample, std::uint64_t period);
  void rename(const Record& record, std::string_view name);
  /// The process runs another program, and has no other thread.
  void exec(const Record& record, std::string_view name);
  /// False if the thread is known already.
  bool fork(const Record& record, const ForkRecord& parent);
  void exit(const Record& record);
  void switch_to(const Record& record, const SwitchRecord& change);
  /// Gives a stack and a cause to the wait that the thread is in at the record's time.
  void explain_wait(const Record& record, StackId stack, const WaitFacts& facts);
  /// Samples were lost, so the time that lacks them so far need not be the kernel's.
  void forget_unsampled_time();

  [[nodiscard]] bool has_threads(std::int32_t pid) const;

  /// Completes the builder up to `now`, with names and with the waits that are still going on.
  /// The caller may then empty the builder, and go on.
  void close_batch(Timestamp now);

 private:
  struct ProcessState {
    std::string name;
    std::size_t live_threads = 0;
  };
  struct Explanation {
    StackId stack = StackId::idle;
    LabelSetId labels = LabelSetId::none;
    WaitCause cause = WaitCause::other;
    std::optional<KernelThreadId> ender;
  };

  struct ThreadState {
    std::int32_t pid = 0;
    /// For a process, the thread that started it.
    std::int32_t forker_tid = 0;
    std::string name;
    bool exited = false;
    /// As far as context switches tell, and the part of that which samples stand for.
    Duration time_on_cpu{};
    Duration time_sampled{};
    /// Whether samples were lost since its last one.
    bool may_lack_samples = false;
    /// A bit for each CPU that it has run on.
    std::uint64_t cpus = 0;
    bool samples_count_kernel_time = false;
    /// A moment at which it last stood still to be sampled.
    std::optional<Timestamp> stopped_at;
    /// In the present batch.
    std::optional<ThreadIndex> index;
    std::optional<SwitchRecord::To> state;
    Timestamp state_since;
    Timestamp state_began;
    bool is_polled = false;
    std::uint32_t waits_begun = 0;
    std::optional<Explanation> explanation;
  };

  ThreadState& thread_of(const Record& record);
  ThreadIndex index_in_builder(std::int32_t tid, ThreadState& thread);
  /// Accounts for the time that the thread has spent in its state, up to `now`.
  void settle(std::int32_t tid, ThreadState& thread, Timestamp now);
  void write_names(const ThreadState& thread);
  void add_wait(ThreadIndex index, ThreadState& thread, TimeRange time);
  void add_kernel_time(ThreadIndex index, ThreadState& thread, TimeRange running);
  void copy_explanations(StackCopier& copier);
  /// A new thread's clock starts at zero, so one that uses less than an interval has no sample.
  void count_if_missed(const ThreadState& thread);
  void carry_explanations();
  void restore_explanations();

  Timing timing_;
  ProfileBuilder& builder_;
  std::map<std::int32_t, ProcessState> processes_;
  std::map<std::int32_t, ThreadState> threads_;
  MissedThreads missed_;
  /// Keeps the stacks of open waits while the builder is emptied.
  std::optional<ProfileBuilder> carried_;
};

}  // namespace stackwire::native
