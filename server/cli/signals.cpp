#include "server/cli/signals.h"

namespace stackwire::cli {

Signals::Signals() {
  sigemptyset(&taken_);
  sigaddset(&taken_, SIGINT);
  sigaddset(&taken_, SIGTERM);
  sigaddset(&taken_, SIGUSR1);
  struct sigaction hangup{};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) sigaddset(&taken_, SIGHUP);  // nohup keeps its meaning.
  sigset_t blocked = taken_;
  sigaddset(&blocked, SIGCHLD);  // The ptrace sampler's thread waits for it.
  pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
  std::signal(SIGCHLD, SIG_DFL);  // If it came ignored, a command's exit status would be lost.
}

std::optional<int> Signals::wait(Duration timeout) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(timeout);
  const timespec time{seconds.count(), (timeout - seconds).count()};
  const int signal = sigtimedwait(&taken_, nullptr, &time);
  return signal > 0 ? std::optional(signal) : std::nullopt;
}

}  // namespace stackwire::cli
