#include "server/capture/feed/crash_watcher.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstring>

namespace stackwire::native {
namespace {

/// Processes beyond these get no pidfd, so that the sampler keeps its descriptors.
constexpr std::size_t kMaxPidfds = 128;

/// The wait status of a process that its parent has already waited for.
std::optional<int> status_after_wait(const Descriptor& pidfd) {
  // `struct pidfd_info` and PIDFD_GET_INFO of <linux/pidfd.h>, which older headers lack.
  struct Info {
    std::uint64_t mask = 0;
    std::uint64_t cgroup = 0;
    std::array<std::uint32_t, 11> ids{};
    std::int32_t exit_code = 0;
  };
  constexpr std::uint64_t kExitInfo = 1U << 3U;
  Info info{.mask = kExitInfo};
  if (ioctl(pidfd.get(), _IOWR(0xFF, 11, Info), &info) != 0 || (info.mask & kExitInfo) == 0)
    return std::nullopt;
  return info.exit_code;
}

bool is_crash(int signal) {
  constexpr std::array kCrashes = {SIGABRT, SIGBUS, SIGFPE,  SIGILL,
                                   SIGKILL, SIGSYS, SIGSEGV, SIGTRAP};
  return std::ranges::count(kCrashes, signal) > 0;
}

std::string signal_name(int signal) {
  const char* name = sigabbrev_np(signal);
  return name != nullptr ? fmt::format("SIG{}", name) : fmt::format("signal {}", signal);
}

}  // namespace

void CrashWatcher::watch(int pid, std::string_view name) {
  const auto [entry, added] = processes_.try_emplace(pid);
  if (added && processes_.size() <= kMaxPidfds)
    entry->second.pidfd = Descriptor(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
  if (!name.empty()) entry->second.name = name;
}

void CrashWatcher::note_exit(int pid, Timestamp time) {
  const auto found = processes_.find(pid);
  if (found == processes_.end()) return;
  found->second.last_exit = std::max(found->second.last_exit, time);
  exiting_.insert(pid);
}

void CrashWatcher::report(RecordQueue& queue) {
  // A process takes a while to free its memory after its threads' exits have been reported.
  constexpr Duration kLongestExit = std::chrono::seconds(10);
  std::erase_if(exiting_, [&](int pid) {
    const Watched& process = processes_.at(pid);
    if (procfs::is_alive(pid)) return monotonic_now() - process.last_exit > kLongestExit;
    const std::optional<procfs::Status> zombie = procfs::status(pid, pid);
    const int status = status_after_wait(process.pidfd).value_or(zombie ? zombie->wait_status : 0);
    if (WIFSIGNALED(status) && (pid == main_pid_ || is_crash(WTERMSIG(status)))) {
      queue.push({process.last_exit, pid, pid,
                  MarkerRecord{fmt::format("{} (pid {}) was killed by {}", process.name, pid,
                                           signal_name(WTERMSIG(status))),
                               "Signals"}});
    }
    processes_.erase(pid);
    return true;
  });
}

}  // namespace stackwire::native
