#include "server/system/child_process.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <thread>

#include "server/system/procfs.h"

namespace stackwire {
namespace {

constexpr auto kTimeToExit = std::chrono::seconds(2);

[[noreturn]] void exec_when_released(int gate, char* const* arguments) {
  constexpr int kCannotRun = 127;
  char go = 0;
  if (TEMP_FAILURE_RETRY(read(gate, &go, 1)) != 1) _exit(kCannotRun);
  // The command must not inherit the signals that stackwire has blocked.
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  execvp(arguments[0], arguments);
  const int error = errno;
  send(gate, &error, sizeof error, MSG_NOSIGNAL);
  _exit(kCannotRun);
}

}  // namespace

ChildProcess::ChildProcess(const std::vector<std::string>& command) : name_(command.at(0)) {
  std::vector<char*> arguments(command.size() + 1);
  std::ranges::transform(command, arguments.begin(),
                         [](const std::string& word) { return const_cast<char*>(word.c_str()); });
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw system_failure("cannot run " + name_);
  }
  gate_ = Descriptor(ends[0]);
  const Descriptor far_end(ends[1]);
  pid_ = fork();
  if (pid_ < 0) throw system_failure("cannot run " + name_);
  if (pid_ == 0) {
    close(ends[0]);
    exec_when_released(ends[1], arguments.data());
  }
}

void ChildProcess::release() {
  const Descriptor gate = std::move(gate_);
  held_ = false;
  int error = 0;
  send(gate.get(), "", 1, MSG_NOSIGNAL);
  if (TEMP_FAILURE_RETRY(read(gate.get(), &error, sizeof error)) == sizeof error) {
    throw system_failure("cannot run " + name_, error);
  }
}

std::optional<int> ChildProcess::exit_status() const {
  // It stays a zombie until the destructor, so that no other process can take its pid.
  siginfo_t exit{};
  if (waitid(P_PID, pid_, &exit, WEXITED | WNOHANG | WNOWAIT) != 0 || exit.si_pid == 0) return {};
  if (exit.si_code == CLD_EXITED) return exit.si_status;
  if (exit.si_code == CLD_KILLED || exit.si_code == CLD_DUMPED) return 128 + exit.si_status;
  return std::nullopt;  // It has only been stopped, by the ptrace sampler of this process.
}

void ChildProcess::adopt_orphans() {
  own_children_ = procfs::children(getpid());
  prctl(PR_SET_CHILD_SUBREAPER, 1);
}

void ChildProcess::reap_orphans() const {
  constexpr int kFlags = WEXITED | WNOHANG | __WNOTHREAD;
  // Each is looked at first, because the command's status and a tracer's stops must not be taken.
  for (siginfo_t next{}; waitid(P_ALL, 0, &next, kFlags | WNOWAIT) == 0 && next.si_pid != 0 &&
                         next.si_pid != pid_ && next.si_code != CLD_TRAPPED;
       next = {}) {
    waitid(P_PID, next.si_pid, &next, kFlags);
  }
}

std::vector<int> ChildProcess::orphans() const {
  std::vector<int> found = procfs::children(getpid());
  std::erase_if(found, [this](int pid) {
    return std::ranges::count(own_children_, pid) > 0 || !procfs::is_alive(pid);
  });
  return found;
}

ChildProcess::~ChildProcess() {
  gate_ = {};  // A child that is still held exits.
  if (!held_ && !exit_status()) {
    std::vector<int> alive = procfs::process_tree(pid_);
    for (const int pid : alive) kill(pid, SIGTERM);
    const auto deadline = std::chrono::steady_clock::now() + kTimeToExit;
    while (!alive.empty() && std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
      std::erase_if(alive, [](int pid) { return !procfs::is_alive(pid); });
    }
    for (const int pid : alive) kill(pid, SIGKILL);
  }
  TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
}

}  // namespace stackwire
