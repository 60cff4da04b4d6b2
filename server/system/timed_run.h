#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "profile/base/time.h"

namespace stackwire {

/// The resource usage of a command and of the descendants that it has waited for.
struct TimedRun {
  /// The exit status, as a shell would report it.
  int status = 0;
  Duration elapsed{};
  Duration cpu_time{};
  /// The most resident memory of any one process.
  std::int64_t peak_bytes = 0;
  /// The end of its standard error, if it failed.
  std::string last_errors;
};

/// Runs a command line in /bin/sh, with no input and its output discarded. `should_end` is polled
/// many times a second, and the command's process group is ended if it returns true. Throws `Error`
/// if the shell cannot be started.
///
/// The kernel counts the private memory of the process that forked towards the peak, so the caller
/// must still be small.
TimedRun run_timed(const std::string& command, const std::function<bool()>& should_end);

}  // namespace stackwire
