#include "server/capture/child_process.h"

#include <sys/socket.h>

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
  parent_ = TracerProcess::with_command([&] {
    close(ends[0]);
    exec_when_released(ends[1], arguments.data());
  });
}

void ChildProcess::release() {
  const Descriptor gate = std::move(gate_);
  held_ = false;
  int error = 0;
  send(gate.get(), "", 1, MSG_NOSIGNAL);
  if (TEMP_FAILURE_RETRY(read(gate.get(), &error, sizeof error)) == sizeof error) {
    throw system_failure("cannot run " + name_, error);
  }
  jvms_.emplace(parent_->pid());
}

std::vector<int> ChildProcess::orphans() const {
  std::vector<int> found = procfs::children(parent_->pid());
  std::erase_if(found, [this](int child) { return child == pid() || !procfs::is_alive(child); });
  return found;
}

ChildProcess::~ChildProcess() {
  gate_ = {};  // A child that is still held exits.
  if (held_ || exit_status()) return;
  std::vector<int> alive = procfs::process_tree(pid());
  const auto end_with = [&alive](int signal) {
    for (const int process : alive) kill(process, signal);
    const auto deadline = std::chrono::steady_clock::now() + kTimeToExit;
    while (!alive.empty() && std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
      std::erase_if(alive, [](int process) { return !procfs::is_alive(process); });
    }
  };
  end_with(SIGTERM);
  end_with(SIGKILL);
}

}  // namespace stackwire
