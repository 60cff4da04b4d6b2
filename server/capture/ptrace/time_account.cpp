#include "server/capture/ptrace/time_account.h"

#include <fmt/core.h>

#include <algorithm>

namespace stackwire::native {

TimeAccount::Share TimeAccount::pay(Duration cpu_time, Duration kernel_time, bool in_system_call) {
  // Page faults are system time that no call takes, and it must not pile up for later calls.
  constexpr Duration kLargestAllowance = std::chrono::milliseconds(50);
  const Duration largest_share = std::max<Duration>(std::chrono::milliseconds(200), 8 * interval_);
  kernel_allowance_ += std::max(kernel_time - std::exchange(kernel_time_, kernel_time), Duration{});
  kernel_allowance_ = std::min(kernel_allowance_, std::max(kLargestAllowance, 4 * interval_));

  Duration time = owed(cpu_time);
  if (time >= largest_share) {
    // Nothing has told for long where the thread is. What is beyond the share is left unsampled.
    paid_ = cpu_time;
    return {largest_share, true};
  }
  if (in_system_call) time = std::min(time, kernel_allowance_);
  // A thread that is caught as it wakes has done no work there yet.
  if (time < std::min<Duration>(interval_ / 4, std::chrono::milliseconds(1))) return {};
  if (in_system_call) kernel_allowance_ -= time;
  paid_ += time;
  return {time, time > std::max<Duration>(std::chrono::milliseconds(25), 4 * interval_)};
}

Duration TimeAccount::pay_all(Duration cpu_time) {
  const Duration time = owed(cpu_time);
  paid_ = cpu_time;
  return time;
}

void Coverage::add(TimeAccount::Share share) {
  sampled_ += share.time;
  if (share.is_doubtful) doubtful_ += share.time;
}

void Coverage::report(Duration cpu_time, RecordQueue& queue) {
  const Duration used = cpu_time - std::exchange(reported_, cpu_time);
  const Duration missing = used - std::exchange(sampled_, {});
  const Duration doubtful = std::exchange(doubtful_, {});
  const auto matters = [used](Duration part) {
    return part > std::chrono::milliseconds(30) && part > used / 20 && used > Duration{};
  };
  const auto percent = [used](Duration part) { return std::min<long>(100 * part / used, 100); };
  if (matters(missing)) {
    queue.push({.body = WarningRecord{fmt::format(
                    "{}% of the program's CPU time is missing, so shares may be off. ptrace has to "
                    "catch a thread while it runs, and misses those that run only briefly. perf "
                    "events miss less.",
                    percent(missing))}});
  }
  if (matters(doubtful)) {
    queue.push({.body = WarningRecord{fmt::format(
                    "Shares may be off: {}% of the CPU time rests on a few samples. ptrace seldom "
                    "caught the threads in their own code, as happens on busy cores and between "
                    "dense system calls. perf events do not have this limit.",
                    percent(doubtful))}});
  }
}

}  // namespace stackwire::native
