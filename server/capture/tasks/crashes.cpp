#include "server/capture/tasks/crashes.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "server/system/procfs.h"

namespace stackwire::native {
namespace {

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

}  // namespace

std::optional<std::string> fatal_signal(int pid, const Descriptor& pidfd, bool only_crashes) {
  constexpr std::array kCrashes = {SIGABRT, SIGBUS, SIGFPE,  SIGILL,
                                   SIGKILL, SIGSYS, SIGSEGV, SIGTRAP};
  const std::optional<procfs::Status> zombie = procfs::status(pid, pid);
  const int status = status_after_wait(pidfd).value_or(zombie ? zombie->wait_status : 0);
  const int signal = WTERMSIG(status);
  if (!WIFSIGNALED(status) || (only_crashes && std::ranges::count(kCrashes, signal) == 0))
    return std::nullopt;
  const char* name = sigabbrev_np(signal);
  return name != nullptr ? fmt::format("SIG{}", name) : fmt::format("signal {}", signal);
}

}  // namespace stackwire::native
