#pragma once

#include <map>

#include "profile/model/builder.h"
#include "profile/native/missed_threads.h"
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
  void switch_to(const Record& record, SwitchRecord::To state);

  [[nodiscard]] bool has_threads(std::int32_t pid) const;

  /// Completes the builder up to `now`, with names and with the waits that are still going on.
  /// The caller may then empty the builder, and go on.
  void close_batch(Timestamp now);

 private:
  struct ProcessState {
    std::string name;
    std::size_t live_threads = 0;
  };
  struct ThreadState {
    std::int32_t pid = 0;
    std::string name;
    bool exited = false;
    bool has_sample = false;
    Duration time_on_cpu{};
    /// In the present batch.
    std::optional<ThreadIndex> index;
    std::optional<SwitchRecord::To> state;
    Timestamp state_since;
    std::uint32_t waits_begun = 0;
  };

  ThreadState& thread_of(const Record& record);
  ThreadIndex index_in_builder(std::int32_t tid, ThreadState& thread);
  /// Accounts for the time that the thread has spent in its state, up to `now`.
  void settle(std::int32_t tid, ThreadState& thread, Timestamp now);
  void write_names(const ThreadState& thread);
  /// A new thread's clock starts at zero, so one that uses less than an interval has no sample.
  void count_if_missed(const ThreadState& thread);

  Timing timing_;
  ProfileBuilder& builder_;
  std::map<std::int32_t, ProcessState> processes_;
  std::map<std::int32_t, ThreadState> threads_;
  MissedThreads missed_;
};

}  // namespace stackwire::native
