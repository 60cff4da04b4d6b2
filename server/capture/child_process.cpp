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

[[noreturn]] void exec_when_released(int gate, char* const* arguments, char* const* variables) {
  constexpr int kCannotRun = 127;
  char go = 0;
  if (TEMP_FAILURE_RETRY(read(gate, &go, 1)) != 1) _exit(kCannotRun);
  // The command must not inherit the signals that stackwire has blocked.
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  execvpe(arguments[0], arguments, variables);
  const int error = errno;
  send(gate, &error, sizeof error, MSG_NOSIGNAL);
  _exit(kCannotRun);
}

std::vector<char*> null_terminated(const std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(),
                         [](const std::string& word) { return const_cast<char*>(word.c_str()); });
  return pointers;
}

std::vector<std::string> variables_with(const Environment& added) {
  std::vector<std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string variable = *entry;
    if (!added.contains(variable.substr(0, variable.find('=')))) variables.push_back(variable);
  }
  for (const auto& [name, value] : added)
    variables.push_back(std::string(name).append("=") + value);
  return variables;
}

}  // namespace

ChildProcess::ChildProcess(const std::vector<std::string>& command, const Environment& environment)
    : name_(command.at(0)) {
  const std::vector<char*> arguments = null_terminated(command);
  const std::vector<std::string> texts = variables_with(environment);
  const std::vector<char*> variables = null_terminated(texts);
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw system_failure("cannot run " + name_);
  }
  gate_ = Descriptor(ends[0]);
  const Descriptor far_end(ends[1]);
  parent_ = TracerProcess::with_command([&] {
    close(ends[0]);
    exec_when_released(ends[1], arguments.data(), variables.data());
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
  std::vector<int> alive = procfs::process_trees({pid()});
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
