#pragma once

#include <deque>

#include "profile/native/records/records.h"

namespace stackwire::native {

/// Stretches of a thread's CPU time that no sample has claimed yet, oldest first.
class Gaps {
 public:
  /// A stretch that starts within `tolerance` of the end of the last one is joined to it.
  void add(Timestamp start, Duration length, Duration tolerance);
  /// Each `take` function removes up to `amount`, and returns what it removed.
  std::vector<TimeRange> take_newest(Duration amount);
  std::vector<TimeRange> take_oldest(Duration amount);
  [[nodiscard]] Duration total() const { return total_; }

 private:
  std::deque<TimeRange> ranges_;
  Duration total_{};
};

/// Divides one thread's CPU time into sampled, kernel and unattributed time, so that the three add
/// up to the kernel's own account of it.
///
/// Ticks of a perf event give the time in user mode. CPU time without ticks was spent in the
/// kernel. A stop by ptrace claims gaps that ticks have left, or all the time if there are no
/// ticks. Stops favour system calls, because the thread stops at any call that it makes while the
/// request is on its way. So a stop in the kernel can claim only time that was spent in the kernel.
class CpuAccount {
 public:
  struct Rules {
    Duration interval{};
    /// False if all samples come from stops.
    bool has_ticks = true;
    int cpu_count = 1;
    /// Whether the ticks follow the clock of a CPU and not that of the thread. Their number then
    /// differs from the thread's time by chance alone, so they are not corrected.
    bool has_ticks_of_cpus = false;
    /// The least time between two ticks whose script frames are read.
    Duration stop_spacing{};
  };
  struct Totals {
    /// The kernel's account, as of the latest reading and of what is known to have run since.
    Duration used{};
    Duration sampled{};
    Duration kernel{};
    Duration unattributed{};
    /// The part of `sampled` that single stops have claimed after a long time without any.
    Duration doubtful{};
    /// The part of `sampled` that stops in the kernel have claimed.
    Duration claimed_in_kernel{};
  };
  struct Entries {
    std::vector<Sample> samples;
    std::vector<TimeRange> kernel;
    std::vector<TimeRange> unattributed;
  };

  explicit CpuAccount(Rules rules) : rules_(rules) {}

  /// Each CPU has a clock of its own for the thread, which can hold a part of an interval.
  void note_cpu(std::uint32_t cpu) { cpus_ |= std::uint64_t{1} << (cpu % 64); }
  /// The thread is known to have been on a CPU for this time.
  void add_running(TimeRange time);
  void add_reading(Timestamp time, const CpuReading& reading);
  /// `is_measured` says that `add_running` has already covered the time of a tick.
  void add_sample(const Sample& sample, SampleOrigin origin, bool is_measured);
  /// Ticks were lost, so CPU time without ticks may not have been spent in the kernel.
  void note_lost_samples() { has_lost_samples_ = true; }

  /// Returns the time that has been attributed since the last call, which with `is_final` is all of
  /// it. /proc gives a short thread's time in the kernel too coarsely to be of use, so
  /// `process_room` says how much of its process's time in the kernel is still unclaimed.
  Entries settle(bool is_final, Duration process_room = kMaxTime);

  [[nodiscard]] const Totals& totals() const { return totals_; }
  /// The time that is held back for later samples to claim.
  [[nodiscard]] Duration undecided() const;
  /// The ledger renews the ids of this sample's stack and labels for each batch.
  Sample& last_sample() { return last_; }

 private:
  /// The time that `settle` has not returned, and that is in no sample or gap.
  [[nodiscard]] Duration rest() const { return undecided() - user_.total() - kernel_.total(); }
  /// The most time that the thread's clocks can hold without having ticked.
  [[nodiscard]] Duration resolution() const;
  /// How much more time may be attributed to the kernel, according to the system time in /proc.
  [[nodiscard]] Duration room_for_kernel() const;
  void find_kernel_time(Timestamp now);
  void claim(const std::vector<TimeRange>& gaps, Sample sample);
  void book(const Sample& sample);
  /// Multiplies the weights of the samples in `pending_`, so that their sum grows by `change`.
  void rescale(Duration change);
  void correct_estimates();
  void settle_rest(Entries& entries);

  Rules rules_;
  Totals totals_;
  /// The samples since the last settlement, which already count in `totals_`, and their sum.
  std::vector<Sample> pending_;
  Duration pending_time_{};
  Sample last_;
  Gaps user_;
  Gaps kernel_;
  Duration process_room_ = kMaxTime;
  std::uint64_t cpus_ = 0;
  bool knows_all_cpus_ = false;
  bool has_lost_samples_ = false;
  Timestamp last_ran_;
  Duration used_at_last_stop_{};

  /// Adding these offsets turns the times of a reading into times since the recording began.
  Duration cpu_offset_{};
  Duration kernel_offset_{};
  /// The latest reading of the time in the kernel, and `totals_.used` at that moment.
  Duration kernel_time_{};
  Duration used_at_kernel_time_{};
};

}  // namespace stackwire::native
