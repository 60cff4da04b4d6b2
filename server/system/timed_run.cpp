#include "server/system/timed_run.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <future>

#include "server/system/descriptor.h"

namespace stackwire {
namespace {

[[noreturn]] void become_shell(const char* command, int nothing, int errors) {
  constexpr int kCannotRun = 127;
  setpgid(0, 0);
  // The command must not inherit the signals that stackwire has blocked.
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  dup2(nothing, STDIN_FILENO);
  dup2(nothing, STDOUT_FILENO);
  dup2(errors, STDERR_FILENO);
  execl("/bin/sh", "sh", "-c", "--", command, nullptr);
  _exit(kCannotRun);
}

TimedRun wait_and_account(int pid, Timestamp start) {
  const auto duration_of = [](timeval time) -> Duration {
    return std::chrono::seconds(time.tv_sec) + std::chrono::microseconds(time.tv_usec);
  };
  int status = 0;
  rusage usage{};
  if (TEMP_FAILURE_RETRY(wait4(pid, &status, 0, &usage)) != pid)
    throw system_failure("cannot wait for the command");
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), monotonic_now() - start,
          duration_of(usage.ru_utime) + duration_of(usage.ru_stime),
          std::int64_t{usage.ru_maxrss} << 10};
}

std::string end_of_file(const Descriptor& file) {
  constexpr off_t kMostBytes = 2000;
  const off_t size = lseek(file.get(), 0, SEEK_END);
  std::string text(kMostBytes, '\0');
  const ssize_t got =
      pread(file.get(), text.data(), text.size(), std::max<off_t>(size - kMostBytes, 0));
  text.resize(std::max<ssize_t>(got, 0));
  return text;
}

}  // namespace

TimedRun run_timed(const std::string& command, const std::function<bool()>& should_end) {
  constexpr std::chrono::milliseconds kAskEvery{50};
  constexpr std::chrono::seconds kTimeToEnd{2};
  const Descriptor nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
  // A pipe would have to be read while the command runs, and that would take a CPU from it.
  const Descriptor errors(memfd_create("stderr", MFD_CLOEXEC));
  if (!nothing || !errors) throw system_failure("cannot run the command");
  const Timestamp start = monotonic_now();
  const int pid = fork();
  if (pid < 0) throw system_failure("cannot run the command");
  if (pid == 0) become_shell(command.c_str(), nothing.get(), errors.get());
  setpgid(pid, pid);

  // A thread of its own waits, so that the time of the exit is exact.
  std::future<TimedRun> exit = std::async(std::launch::async, wait_and_account, pid, start);
  while (exit.wait_for(kAskEvery) != std::future_status::ready) {
    if (!should_end()) continue;
    kill(-pid, SIGTERM);
    exit.wait_for(kTimeToEnd);
    kill(-pid, SIGKILL);
    break;
  }
  TimedRun run = exit.get();
  if (run.status != 0) run.last_errors = end_of_file(errors);
  return run;
}

}  // namespace stackwire
