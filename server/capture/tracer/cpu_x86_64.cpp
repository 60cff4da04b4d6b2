#include "server/capture/tracer/cpu.h"

#if defined(__x86_64__)

#include <tuple>

#include "server/capture/tracer/traced_thread.h"

namespace stackwire::native::tracer {

std::string_view call_instruction() { return "\x0f\x05"; }

std::string stub_code(const user_regs_struct& registers, const std::optional<Count>& count) {
  using namespace std::string_view_literals;
  std::string code(call_instruction());
  const auto emit = [&code](std::string_view opcode, std::uint64_t value) {
    code.append(opcode).append(reinterpret_cast<const char*>(&value), sizeof value);
  };
  if (count) {
    code += "\x48\x85\xc0\x79\x02\x31\xc0";  // test %rax, %rax; jns .+4; xor %eax, %eax
    emit("\x48\xbf", count->before);         // movabs $before, %rdi
    code += "\x48\x01\xf8";                  // add %rdi, %rax
    if (count->address != 0) emit("\xa3", count->address);  // movabs %eax, address
  }
  // Each of these is a movabs into the register that it names.
  if (!count || count->address != 0) emit("\x48\xb8", registers.rax);
  emit("\x48\xbf", registers.rdi);
  emit("\x48\xbe", registers.rsi);
  emit("\x48\xba", registers.rdx);
  emit("\x49\xba", registers.r10);
  emit("\x49\xb8", registers.r8);
  emit("\x49\xb9", registers.r9);
  emit("\xff\x25\0\0\0\0"sv, registers.rip);  // jmp *0(%rip)
  return code;
}

std::uint64_t program_counter(const user_regs_struct& registers) { return registers.rip; }
std::uint64_t stack_pointer(const user_regs_struct& registers) { return registers.rsp; }
long call_result(const user_regs_struct& registers) { return static_cast<long>(registers.rax); }
void set_call_result(user_regs_struct& registers, long result) { registers.rax = result; }

void set_call(user_regs_struct& registers, std::uint64_t address, const tracee::SystemCall& call) {
  user_regs_struct& r = registers;
  r.rip = address;
  r.rax = call.number;
  std::tie(r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9) = std::tuple_cat(call.arguments);
}

std::optional<ReturningCall> returning_call(const TracedThread& thread) {
  const user_regs_struct& r = *thread.registers();
  const auto number = static_cast<long>(r.orig_rax);  // It is -1 after an interrupt or a fault.
  if (number < 0) return std::nullopt;
  return ReturningCall{{number, {r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9}}, call_result(r)};
}

bool is_returning_from_fault(const user_regs_struct& registers) {
  constexpr std::uint64_t kResumeFlag = 1U
                                        << 16U;  // The CPU sets it in the flags that a fault saves.
  return (registers.eflags & kResumeFlag) != 0;
}

// The return from a handler clears `orig_rax`, so `returning_call` has already ruled this out.
bool is_returning_from_handler(TracedThread& /*thread*/) { return false; }

void restart_call(TracedThread& thread, const tracee::SystemCall& /*call*/) {
  // With this result the kernel restarts a call, or makes it EINTR again if a handler runs first.
  constexpr long kRestartUnlessHandled = -514;  // ERESTARTNOHAND
  thread.set_result(kRestartUnlessHandled);
}

}  // namespace stackwire::native::tracer

#endif
