#pragma once

#include <ctime>
#include <optional>

#include "profile/base/time.h"

namespace stackwire {

/// Reads a clock. Returns nothing if the process or thread that it belongs to has gone.
inline std::optional<Duration> read_clock(clockid_t clock) {
  timespec time{};
  if (clock_gettime(clock, &time) != 0) return std::nullopt;
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

/// The CPU time of a process, including its exited threads. Returns nothing once it has been
/// reaped.
inline std::optional<Duration> cpu_time_of(int pid) {
  clockid_t clock{};
  return clock_getcpuclockid(pid, &clock) == 0 ? read_clock(clock) : std::nullopt;
}

/// The calling thread's CPU time. Unlike wall time, it leaves out what other threads take.
inline Duration own_cpu_time() { return read_clock(CLOCK_THREAD_CPUTIME_ID).value_or(Duration{}); }

}  // namespace stackwire
