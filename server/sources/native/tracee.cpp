#include "server/sources/native/tracee.h"

#include <elf.h>
#include <fmt/core.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <unistd.h>

#include <sstream>
#include <system_error>

namespace stackwire::native::tracee {
namespace {

std::optional<user_regs_struct> general_registers(int tid, bool& is_narrow) {
  user_regs_struct registers{};
  iovec room{&registers, sizeof registers};
  if (ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &room) != 0) return std::nullopt;
  is_narrow = room.iov_len != sizeof registers;
  return registers;
}

/// A stop makes epoll_wait and a few others fail with EINTR, which the program has no reason to
/// expect. With this code in its place the kernel restarts the call, unless a handler runs.
void restart_interrupted_call([[maybe_unused]] int tid) {
#if defined(__x86_64__)
  constexpr long kRestartUnlessHandled = -514;  // ERESTARTNOHAND
  bool is_narrow = false;
  const std::optional<user_regs_struct> registers = general_registers(tid, is_narrow);
  if (!registers || is_narrow || static_cast<long>(registers->rax) != -EINTR) return;
  const auto call = static_cast<long>(registers->orig_rax);
  if (call < 0 || call == SYS_close || call == SYS_connect) return;  // These cannot be repeated.
  ptrace(PTRACE_POKEUSER, tid, offsetof(user, regs.rax), kRestartUnlessHandled);
#endif
}

std::string thread_file(int tid, std::string_view name) {
  return procfs::read(tid, fmt::format("task/{}/{}", tid, name)).value_or("");
}

}  // namespace

int seize(int tid) {
  constexpr long kOptions =
      PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC;
  return ptrace(PTRACE_SEIZE, tid, nullptr, kOptions) == 0 ? 0 : errno;
}

std::string seize_refusal(int pid, int error) {
  return fmt::format(
      "cannot sample pid {} with ptrace: {} (kernel.yama.ptrace_scope is {}). It must be your own "
      "process, with no debugger attached. With a scope of 1, start it after --, or use sudo.",
      pid, std::generic_category().message(error), procfs::setting("kernel/yama/ptrace_scope"));
}

void interrupt(int tid) { ptrace(PTRACE_INTERRUPT, tid, nullptr, nullptr); }

void resume(int tid, int signal) {
  restart_interrupted_call(tid);
  ptrace(PTRACE_CONT, tid, nullptr, static_cast<long>(signal));
}

void listen(int tid) { ptrace(PTRACE_LISTEN, tid, nullptr, nullptr); }

int new_child(int tid) {
  unsigned long child = 0;
  ptrace(PTRACE_GETEVENTMSG, tid, nullptr, &child);
  return static_cast<int>(child);
}

std::optional<Snapshot> read_registers(int tid) {
  bool is_narrow = false;
  const std::optional<user_regs_struct> found = general_registers(tid, is_narrow);
  if (!found) return std::nullopt;
  const user_regs_struct& r = *found;
#if defined(__x86_64__)
  const std::array values = {r.rax, r.rbx, r.rcx, r.rdx, r.rsi, r.rdi, r.rbp, r.rsp, r.rip,
                             r.r8,  r.r9,  r.r10, r.r11, r.r12, r.r13, r.r14, r.r15};
  Snapshot snapshot{{reinterpret_cast<const char*>(values.data()), sizeof values}, r.rip, r.rsp};
#else
  Snapshot snapshot{
      {reinterpret_cast<const char*>(&r), offsetof(user_regs_struct, pstate)}, r.pc, r.sp};
#endif
  // A 32-bit process has its registers in another order.
  return is_narrow ? Snapshot{.registers = snapshot.registers, .arch = Arch::unknown} : snapshot;
}

std::string read_stack(int tid, std::uint64_t start, std::size_t bytes) {
  std::string copy(bytes, '\0');
  const iovec here{copy.data(), bytes};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it is an address in the other process.
  const iovec there{reinterpret_cast<void*>(start), bytes};
  copy.resize(std::max<ssize_t>(process_vm_readv(tid, &here, 1, &there, 1, 0), 0));
  return copy;
}

std::optional<CpuUse> cpu_use(int tid) {
  std::istringstream fields(thread_file(tid, "schedstat"));
  std::int64_t running = 0;
  std::int64_t queued = 0;
  std::uint64_t turns = 0;
  if (!(fields >> running >> queued >> turns)) return std::nullopt;
  return CpuUse{Duration(running), turns};
}

bool is_blocked_at(int tid, const Snapshot& snapshot) {
  // "running", or the call and its arguments, and then these two.
  return thread_file(tid, "syscall")
      .ends_with(fmt::format(" {:#x} {:#x}\n", snapshot.stack_pointer, snapshot.program_counter));
}

}  // namespace stackwire::native::tracee
