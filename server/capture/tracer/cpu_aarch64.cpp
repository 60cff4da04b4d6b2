#include "server/capture/tracer/cpu.h"

#if defined(__aarch64__)

#include <sys/ptrace.h>
#include <sys/syscall.h>

#include <algorithm>
#include <csignal>

#include "profile/native/machine/byte_reader.h"
#include "server/capture/tracer/traced_thread.h"

namespace stackwire::native::tracer {
namespace {

constexpr int kNumberRegister = 8;

/// The first argument of the thread's last call, which the result has overwritten in x0. The kernel
/// keeps a copy, but gives it out only in certain stops. It knows these by the stop's `si_code`, so
/// that is changed for a moment.
std::optional<std::uint64_t> first_argument(int tid) {
  siginfo_t stop{};
  if (ptrace(PTRACE_GETSIGINFO, tid, nullptr, &stop) != 0) return std::nullopt;
  siginfo_t seccomp_stop = stop;
  seccomp_stop.si_code = SIGTRAP | PTRACE_EVENT_SECCOMP << 8;
  __ptrace_syscall_info call{};
  ptrace(PTRACE_SETSIGINFO, tid, nullptr, &seccomp_stop);
  ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof call, &call);
  ptrace(PTRACE_SETSIGINFO, tid, nullptr, &stop);
  if (call.op != PTRACE_SYSCALL_INFO_SECCOMP) return std::nullopt;
  return call.seccomp.args[0];
}

/// Whether the frame of a signal handler lies below `top`, and has saved exactly these registers.
bool has_signal_frame_below(int tid, std::uint64_t top, const user_regs_struct& registers) {
  // The frame grows with the vector registers, up to about 80 KiB with the largest SME state.
  constexpr std::uint64_t kLargestFrame = 128 << 10;
  constexpr std::uint64_t kSmallestPage = 4 << 10;
  const std::string_view saved(reinterpret_cast<const char*>(&registers),
                               offsetof(user_regs_struct, pstate));
  // The stack may end anywhere, and a read stops at the first page that is not mapped.
  std::string memory;
  for (std::uint64_t end = top; top - end < kLargestFrame;) {
    const std::uint64_t start = (end - 1) / kSmallestPage * kSmallestPage;
    const std::string page = tracee::read_memory(tid, start, end - start);
    if (page.empty()) break;
    memory.insert(0, page);
    end = start;
  }
  return memory.find(saved) != std::string::npos;
}

}  // namespace

std::string_view call_instruction() { return {"\x01\x00\x00\xd4", 4}; }

std::string stub_code(const user_regs_struct& registers, const std::optional<Count>& count) {
  // The values come after the instructions, each of which takes 4 bytes.
  constexpr std::size_t kValuesAt = 64;
  std::string code(call_instruction());
  std::string values;
  const auto emit = [&code](std::uint32_t instruction) {
    code.append(reinterpret_cast<const char*>(&instruction), sizeof instruction);
  };
  const auto emit_load = [&](std::uint32_t target, std::uint64_t value) {
    const auto distance = static_cast<std::uint32_t>(kValuesAt + values.size() - code.size());
    emit(0x5800'0000 | distance / 4 << 5 | target);  // ldr xTARGET, .+distance
    values.append(reinterpret_cast<const char*>(&value), sizeof value);
  };
  if (count) {
    emit(0x8aa0'fc00);  // bic x0, x0, x0, asr #63
    emit_load(1, count->before);
    emit(0x8b01'0000);  // add x0, x0, x1
    if (count->address != 0) {
      emit_load(1, count->address);
      emit(0xb900'0020);  // str w0, [x1]
    }
  }
  if (!count || count->address != 0) emit_load(0, registers.regs[0]);
  for (const int index : {1, 2, 3, 4, 5, kNumberRegister}) emit_load(index, registers.regs[index]);
  // A jump needs a register. x17 is scratch for linkers, and `ret` needs no landing pad.
  emit_load(17, registers.pc);
  emit(0xd65f'0220);  // ret x17
  code.resize(kValuesAt);
  return code + values;
}

std::uint64_t program_counter(const user_regs_struct& registers) { return registers.pc; }
std::uint64_t stack_pointer(const user_regs_struct& registers) { return registers.sp; }
long call_result(const user_regs_struct& registers) { return static_cast<long>(registers.regs[0]); }
void set_call_result(user_regs_struct& registers, long result) { registers.regs[0] = result; }

void set_call(user_regs_struct& registers, std::uint64_t address, const tracee::SystemCall& call) {
  registers.pc = address;
  registers.regs[kNumberRegister] = call.number;
  std::ranges::copy(call.arguments, registers.regs);
}

std::optional<ReturningCall> returning_call(const TracedThread& thread) {
  const user_regs_struct& registers = *thread.registers();
  const std::string_view instruction = call_instruction();
  if (tracee::read_memory(thread.tid(), registers.pc - instruction.size(), instruction.size()) !=
      instruction) {
    return std::nullopt;
  }
  const std::optional<std::uint64_t> first = first_argument(thread.tid());
  // If the two are equal, the kernel's copy may have been overwritten too.
  if (!first || *first == registers.regs[0]) return std::nullopt;
  tracee::SystemCall call{static_cast<long>(registers.regs[kNumberRegister]), {*first}};
  std::copy_n(registers.regs + 1, call.arguments.size() - 1, call.arguments.begin() + 1);
  return ReturningCall{call, call_result(registers)};
}

// No register keeps a trace of a fault.
bool is_returning_from_fault(const user_regs_struct& /*registers*/) { return false; }

// After a handler the registers are those of the interrupted call again, but the first argument
// that the kernel shows is that of `rt_sigreturn`. Only the handler's frame gives that away.
bool is_returning_from_handler(TracedThread& thread) {
  const user_regs_struct registers = *thread.registers();
  if (has_signal_frame_below(thread.tid(), registers.sp, registers)) return true;
  // Only the thread itself can ask where its alternate signal stack is. Go keeps a frame pointer
  // just below the stack pointer, so the answer goes a little lower.
  const std::uint64_t answer = registers.sp - 64;
  if (thread.call({SYS_sigaltstack, {0, answer}}) != 0) return true;
  const auto stack = load<stack_t>(tracee::read_memory(thread.tid(), answer, sizeof(stack_t)), 0);
  if (!stack) return true;
  const std::uint64_t top = reinterpret_cast<std::uint64_t>(stack->ss_sp) + stack->ss_size;
  return (stack->ss_flags & SS_DISABLE) == 0 &&
         has_signal_frame_below(thread.tid(), top, registers);
}

void restart_call(TracedThread& thread, const tracee::SystemCall& call) {
  if (thread.is_signal_due()) return;
  user_regs_struct registers = *thread.registers();
  set_call(registers, registers.pc - call_instruction().size(), call);
  thread.set_registers(registers);
}

}  // namespace stackwire::native::tracer

#endif
