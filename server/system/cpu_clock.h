#pragma once

#include <ctime>
#include <optional>

#include "profile/base/time.h"

namespace stackwire {

/// Nothing once the process or the thread that the clock belongs to has gone.
inline std::optional<Duration> read_clock(clockid_t clock) {
  timespec time{};
  if (clock_gettime(clock, &time) != 0) return std::nullopt;
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

/// The CPU time of all the threads that a process has had. Nothing once it has been waited for.
inline std::optional<Duration> cpu_time_of(int pid) {
  clockid_t clock{};
  return clock_getcpuclockid(pid, &clock) == 0 ? read_clock(clock) : std::nullopt;
}

}  // namespace stackwire
