#include "server/capture/tracer/privileges.h"

#include <elf.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#include <climits>
#include <filesystem>

#include "profile/native/machine/byte_reader.h"
#include "server/capture/tracer/cpu.h"

namespace stackwire::native::tracer {
namespace {

std::string program_of(int pid) { return fmt::format("/proc/{}/exe", pid); }

/// The address of the path that the process gave to exec, if that path leads to its program.
std::optional<std::uint64_t> address_of_exec_path(int pid) {
  const std::uint64_t address = tracee::auxiliary_value(pid, AT_EXECFN).value_or(0);
  std::string path = tracee::read_memory(pid, address, PATH_MAX);
  path.resize(std::min(path.find('\0'), path.size()));
  const std::string seen_from_here =
      fmt::format("/proc/{}/{}/{}", pid, path.starts_with('/') ? "root" : "cwd", path);
  std::error_code error;
  if (!std::filesystem::equivalent(seen_from_here, program_of(pid), error)) return std::nullopt;
  return address;
}

}  // namespace

bool lacks_privileges(int pid) {
  const std::string program = program_of(pid);
  const std::string status = procfs::read(pid, "status").value_or("");
  struct stat file{};
  if (status.empty() || stat(program.c_str(), &file) != 0) return false;
  // Such a process would get no privileges in any case.
  if (procfs::value_of(status, "NoNewPrivs") == "1") return false;
  const auto effective_id = [&status](std::string_view key) {
    std::string_view ids = procfs::value_of(status, key);
    procfs::take_word(ids);
    return procfs::take_number(ids);
  };
  std::string_view permitted = procfs::value_of(status, "CapPrm");
  return ((file.st_mode & S_ISUID) != 0 && effective_id("Uid") != file.st_uid) ||
         ((file.st_mode & S_ISGID) != 0 && effective_id("Gid") != file.st_gid) ||
         (getxattr(program.c_str(), "security.capability", nullptr, 0) > 0 &&
          procfs::take_number(permitted, 16) == 0);
}

bool repeat_exec(TracedThread& thread) {
  const int pid = thread.tid();
  if (!thread.finish_exec()) return false;
  user_regs_struct registers = *thread.registers();
  // A new stack starts with the count of arguments, and the two lists that exec takes.
  constexpr std::uint64_t kWord = sizeof(std::uint64_t);
  const std::uint64_t stack = stack_pointer(registers);
  const auto count = load<std::uint64_t>(tracee::read_memory(pid, stack, kWord), 0);
  const std::optional<std::uint64_t> path = address_of_exec_path(pid);
  if (!count || !path) return false;

  // The entry point is overwritten only in this process's copy, which the exec discards.
  const std::uint64_t entry = program_counter(registers);
  if (!tracee::write_code(pid, entry, call_instruction())) return false;
  set_call(registers, entry, {SYS_execve, {*path, stack + kWord, stack + (*count + 2) * kWord}});
  thread.set_registers(registers);
  return true;
}

}  // namespace stackwire::native::tracer
