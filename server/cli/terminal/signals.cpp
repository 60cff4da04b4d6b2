#include "server/cli/terminal/signals.h"

#include <utility>

#include "server/cli/terminal/terminal.h"

namespace stackwire::cli {

Signals::Signals() {
  sigemptyset(&taken_);
  for (const int signal : {SIGINT, SIGTERM, SIGUSR1}) sigaddset(&taken_, signal);
  for (const int signal : {SIGHUP, SIGQUIT}) {
    struct sigaction inherited{};
    sigaction(signal, nullptr, &inherited);
    // A signal that was inherited as ignored, like SIGHUP under nohup, stays ignored.
    if (inherited.sa_handler != SIG_IGN) sigaddset(&taken_, signal);
  }
  pthread_sigmask(SIG_BLOCK, &taken_, nullptr);
  std::signal(SIGCHLD, SIG_DFL);  // An ignored SIGCHLD would lose the command's exit status.
}

std::optional<int> Signals::wait(Duration timeout, bool command_runs) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(timeout);
  const timespec time{seconds.count(), (timeout - seconds).count()};
  siginfo_t sender{};
  const int signal = sigtimedwait(&taken_, &sender, &time);
  if (signal <= 0) return std::nullopt;
  if (command_runs && sender.si_code == SI_KERNEL) {
    if (signal == SIGQUIT) return std::nullopt;
    if (signal == SIGINT && !std::exchange(saw_ctrl_c_, true)) {
      log(LogLevel::info,
          "Ctrl-C went to the command. Another one ends stackwire and the command.");
      return std::nullopt;
    }
  }
  was_told_to_end_ |= signal != SIGUSR1;
  return signal;
}

}  // namespace stackwire::cli
