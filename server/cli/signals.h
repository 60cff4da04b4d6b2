#pragma once

#include <csignal>
#include <optional>

#include "profile/base/time.h"

namespace stackwire::cli {

/// Takes over the signals that stop a command, and SIGUSR1, for the rest of the process. It must be
/// made before any thread, so that they all leave these signals to `wait`.
class Signals {
 public:
  Signals();

  /// SIGINT, SIGTERM, SIGHUP or SIGUSR1, or nothing if none comes in time.
  std::optional<int> wait(Duration timeout);

 private:
  sigset_t taken_{};
};

}  // namespace stackwire::cli
