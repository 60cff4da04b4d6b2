#include "server/capture/tasks/tracee.h"

#include <elf.h>
#include <fmt/core.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include <system_error>

#include "profile/native/machine/byte_reader.h"
#include "server/capture/permissions/memory_refusal.h"

namespace stackwire::native::tracee {
namespace {

template <std::size_t N>
std::string packed(const std::array<std::uint64_t, N>& values) {
  return {reinterpret_cast<const char*>(values.data()), sizeof values};
}

}  // namespace

std::optional<user_regs_struct> native_registers(int tid) {
  user_regs_struct registers{};
  iovec room{&registers, sizeof registers};
  if (ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &room) != 0 || room.iov_len != sizeof registers)
    return std::nullopt;
  return registers;
}

Snapshot snapshot_of(const user_regs_struct& registers) {
  const user_regs_struct& r = registers;
  Snapshot snapshot{.register_mask = traits_of(kHostArch).perf_mask()};
#if defined(__x86_64__)
  snapshot.registers = packed<17>({r.rax, r.rbx, r.rcx, r.rdx, r.rsi, r.rdi, r.rbp, r.rsp, r.rip,
                                   r.r8, r.r9, r.r10, r.r11, r.r12, r.r13, r.r14, r.r15});
  snapshot.program_counter = r.rip;
  snapshot.stack_pointer = r.rsp;
#else
  snapshot.registers = {reinterpret_cast<const char*>(&r), offsetof(user_regs_struct, pstate)};
  snapshot.program_counter = r.pc;
  snapshot.stack_pointer = r.sp;
#endif
  return snapshot;
}

SampleRecord sample_of(const Snapshot& snapshot, std::string_view stack) {
  return {.ip = ProcessAddress{snapshot.program_counter},
          .user_arch = snapshot.arch,
          .register_mask = snapshot.register_mask,
          .registers = snapshot.registers,
          .stack = stack};
}

std::optional<Snapshot> parse_blocked(std::string_view text) {
  // "running", or "NUMBER SIX ARGUMENTS SP PC", or "-1 SP PC" outside a call, as in a page fault.
  if (text.empty() || text.starts_with("running")) return std::nullopt;
  Snapshot snapshot;
  if (text.starts_with('-')) {
    procfs::take_word(text);
  } else {
    SystemCall& call = snapshot.call.emplace();
    call.number = static_cast<long>(procfs::take_number(text));
    for (std::uint64_t& argument : call.arguments) argument = procfs::take_number(text, 16);
  }
  snapshot.stack_pointer = procfs::take_number(text, 16);
  snapshot.program_counter = procfs::take_number(text, 16);
  if (snapshot.program_counter == 0) return std::nullopt;  // The thread is exiting.
  // In perf's order, the program counter comes right after the stack pointer.
  snapshot.register_mask = std::uint64_t{0b11} << (kHostArch == Arch::x86_64 ? 7U : 31U);
  snapshot.registers = packed<2>({snapshot.stack_pointer, snapshot.program_counter});
  return snapshot;
}

std::string read_memory(int tid, std::uint64_t start, std::size_t bytes) {
  std::string copy(bytes, '\0');
  const iovec here{copy.data(), bytes};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it is an address in the other process.
  const iovec there{reinterpret_cast<void*>(start), bytes};
  copy.resize(std::max<ssize_t>(process_vm_readv(tid, &here, 1, &there, 1, 0), 0));
  return copy;
}

void write_field(int tid, std::uint64_t address, std::uint32_t value) {
  const iovec here{&value, sizeof value};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it is an address in the other process.
  const iovec there{reinterpret_cast<void*>(address), sizeof value};
  process_vm_writev(tid, &here, 1, &there, 1, 0);
}

bool write_code(int tid, std::uint64_t address, std::string_view code) {
  for (std::size_t at = 0; at < code.size(); at += sizeof(long)) {
    long word = 0;
    code.copy(reinterpret_cast<char*>(&word), sizeof word, at);
    if (ptrace(PTRACE_POKETEXT, tid, address + at, word) != 0) return false;
  }
  return true;
}

std::optional<std::uint64_t> auxiliary_value(int tid, std::uint64_t type) {
  const std::string vector = procfs::read(tid, "auxv").value_or("");
  for (std::size_t at = 0; const auto entry = load<Elf64_auxv_t>(vector, at); at += sizeof *entry) {
    if (entry->a_type == type) return entry->a_un.a_val;
  }
  return std::nullopt;
}

std::optional<int> access_error(int tid) {
  // Reading memory takes the same right as attaching, and that is checked before the address.
  char byte = 0;
  const iovec here{&byte, 1};
  const iovec nowhere{nullptr, 1};
  if (process_vm_readv(tid, &here, 1, &nowhere, 1, 0) >= 0 || errno == EFAULT || errno == ESRCH)
    return std::nullopt;
  return errno;
}

std::string refusal(int pid, int error) {
  const std::string otherwise =
      std::generic_category().message(error) +
      ". A debugger may be attached to it, or a seccomp filter may refuse ptrace.";
  return fmt::format("cannot sample pid {} with ptrace: {}", pid,
                     memory_refusal(pid).value_or(otherwise));
}

}  // namespace stackwire::native::tracee
