#pragma once

#include "server/capture/feed/feed.h"

namespace stackwire::native {

/// Shares out one thread's CPU time among its samples.
///
/// Stops favour system calls. A request takes microseconds to reach another CPU, and any call that
/// the thread makes meanwhile answers it. A preempted thread has often lost its CPU in a call, too.
/// The kernel's own split into user and system time comes from timer ticks, which have no such
/// bias. So samples in system calls get no more than the system time, and the rest of the time
/// waits for a sample in the program's own code.
class TimeAccount {
 public:
  struct Share {
    Duration time{};
    /// Whether it may belong somewhere else than where the sample was taken.
    bool is_doubtful = false;
  };

  TimeAccount() = default;
  /// The times are those that the thread has used so far, and that no sample is to get.
  TimeAccount(Duration interval, Duration cpu_time, Duration kernel_time)
      : interval_(interval), paid_(cpu_time), kernel_time_(kernel_time) {}

  /// What no sample has got yet, given the thread's CPU time.
  [[nodiscard]] Duration owed(Duration cpu_time) const {
    return std::max(cpu_time - paid_, Duration{});
  }
  /// The share of a sample that is taken now. It may be none.
  Share pay(Duration cpu_time, Duration kernel_time, bool in_system_call);
  /// Gives all that is owed.
  Duration pay_all(Duration cpu_time);

 private:
  Duration interval_{};
  Duration paid_{};
  Duration kernel_time_{};
  /// What samples in system calls may still get. /proc rounds times down, by this much on average.
  Duration kernel_allowance_ = std::chrono::milliseconds(5);
};

/// Holds the samples against the CPU time that the program really used, and warns of a gap.
class Coverage {
 public:
  void add(TimeAccount::Share share);
  /// Judges the time since the last call. `cpu_time` is the program's since sampling began.
  void report(Duration cpu_time, RecordQueue& queue);

 private:
  Duration reported_{};
  Duration sampled_{};
  Duration doubtful_{};
};

}  // namespace stackwire::native
