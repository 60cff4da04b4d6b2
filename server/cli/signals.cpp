#include "server/cli/signals.h"

#include <utility>

#include "server/cli/terminal.h"
#include "server/sources/native/ptrace/thread_stops.h"

namespace stackwire::cli {
namespace {

/// Lets a blocked signal have its default effect, and returns after SIGCONT.
void suspend_by(int signal) {
  const native::StopsPause pause;
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  raise(signal);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  pthread_sigmask(SIG_BLOCK, &only, nullptr);
}

}  // namespace

Signals::Signals() {
  sigemptyset(&taken_);
  for (const int signal : {SIGINT, SIGTERM, SIGUSR1}) sigaddset(&taken_, signal);
  for (const int signal : {SIGHUP, SIGQUIT, SIGTSTP, SIGTTIN, SIGTTOU}) {
    struct sigaction inherited{};
    sigaction(signal, nullptr, &inherited);
    // One that is ignored, as SIGHUP is under nohup, stays so.
    if (inherited.sa_handler != SIG_IGN) sigaddset(&taken_, signal);
  }
  sigset_t blocked = taken_;
  sigaddset(&blocked, SIGCHLD);  // The ptrace sampler's thread waits for it.
  pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
  std::signal(SIGCHLD, SIG_DFL);  // If it came ignored, a command's exit status would be lost.
}

std::optional<int> Signals::wait(Duration timeout, bool command_runs) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(timeout);
  const timespec time{seconds.count(), (timeout - seconds).count()};
  siginfo_t sender{};
  const int signal = sigtimedwait(&taken_, &sender, &time);
  if (signal <= 0) return std::nullopt;
  if (signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU) {
    suspend_by(signal);
    return std::nullopt;
  }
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
