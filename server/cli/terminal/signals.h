#pragma once

#include <csignal>
#include <optional>

#include "profile/base/time.h"

namespace stackwire::cli {

/// Takes over the signals that end stackwire, and SIGUSR1, for the rest of the process.
/// It must be made before any thread, so that they all leave these signals to `wait`.
class Signals {
 public:
  Signals();

  /// SIGUSR1 or a signal that ends stackwire, or nothing if none comes in time.
  ///
  /// A terminal sends the signals of its keys to the command as well. So while `command_runs`, the
  /// first Ctrl-C and every Ctrl-\ are left for the command to act on.
  std::optional<int> wait(Duration timeout, bool command_runs = false);
  /// Whether a Ctrl-C has been left to the command.
  [[nodiscard]] bool saw_ctrl_c() const { return saw_ctrl_c_; }

  /// Whether a signal has asked stackwire itself to end.
  [[nodiscard]] bool was_told_to_end() const { return was_told_to_end_; }

 private:
  sigset_t taken_{};
  bool was_told_to_end_ = false;
  bool saw_ctrl_c_ = false;
};

}  // namespace stackwire::cli
