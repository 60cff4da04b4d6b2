#include "server/capture/permissions/memory_refusal.h"

#include <fmt/core.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <tuple>

#include "server/system/procfs.h"

namespace stackwire {
namespace {

bool is_refused(int pid) {
  // The kernel checks the permission before the address.
  char byte = 0;
  const iovec here{&byte, 1};
  const iovec nowhere{nullptr, 1};
  return process_vm_readv(pid, &here, 1, &nowhere, 1, 0) < 0 &&
         (errno == EPERM || errno == EACCES || errno == ENOSYS);
}

/// Reading this link takes the same ids and capabilities as reading memory, but Yama allows it.
bool has_other_credentials(int pid) {
  std::error_code error;
  std::ignore = std::filesystem::read_symlink(fmt::format("/proc/{}/exe", pid), error);
  return error == std::errc::permission_denied;
}

}  // namespace

std::optional<std::string> memory_refusal(int pid) {
  if (!is_refused(pid)) return std::nullopt;
  if (is_refused(getpid())) {
    return "a seccomp filter refuses process_vm_readv. Run the container with --cap-add "
           "SYS_PTRACE, or give the service SystemCallFilter=process_vm_readv.";
  }
  const std::string scope = procfs::setting("kernel/yama/ptrace_scope");
  if (scope == "3") {
    return "kernel.yama.ptrace_scope is 3, which refuses everyone until the next boot. Lower it in "
           "/etc/sysctl.d, and reboot.";
  }
  // Root is refused only where its capabilities were taken away, and there sudo does not help.
  const std::string_view get_privilege =
      geteuid() == 0 ? "Give stackwire CAP_SYS_PTRACE (docker run --cap-add SYS_PTRACE)"
                     : "Run stackwire with sudo";
  if (has_other_credentials(pid)) {
    return fmt::format("it has another user or group id, or privileges that stackwire lacks. {}.",
                       get_privilege);
  }
  if (scope == "1" || scope == "2") {
    return fmt::format(
        "kernel.yama.ptrace_scope is {}. {}, {}or run: sudo sysctl kernel.yama.ptrace_scope=0",
        scope, get_privilege, scope == "1" ? "start the program after --, " : "");
  }
  return "a security module such as AppArmor or SELinux refuses it. To see the rule, run: sudo "
         "journalctl -g denied";
}

}  // namespace stackwire
