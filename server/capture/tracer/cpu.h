#pragma once

#include <string_view>

#include "server/capture/tasks/tracee.h"

/// How system calls use the registers. Each CPU has a file that defines these functions.
namespace stackwire::native::tracer {

class TracedThread;

struct ReturningCall {
  tracee::SystemCall call;
  /// A negated errno if the call failed.
  long result = 0;
};

/// Says that a positive result of a call continues a count which the program is to see.
struct Count {
  long before = 0;
  /// Where the program's call stores the count, as 32 bits. If it is 0, the count is the result.
  std::uint64_t address = 0;
};

inline constexpr std::size_t kMaxStubBytes = 152;

/// Machine code that makes a call, adds its result to `count`, and goes on with `registers`.
std::string stub_code(const user_regs_struct& registers, const std::optional<Count>& count);

/// The machine code of the instruction that makes a system call.
std::string_view call_instruction();

std::uint64_t program_counter(const user_regs_struct& registers);
std::uint64_t stack_pointer(const user_regs_struct& registers);
long call_result(const user_regs_struct& registers);
void set_call_result(user_regs_struct& registers, long result);
/// Makes the thread execute the call instruction at `address` next, as this call.
void set_call(user_regs_struct& registers, std::uint64_t address, const tracee::SystemCall& call);

/// The call that a stopped thread is returning from, if any. Check it with
/// `is_returning_from_handler` before repeating it.
std::optional<ReturningCall> returning_call(const TracedThread& thread);
/// Whether the thread is about to repeat an instruction that has caused a page fault.
bool is_returning_from_fault(const user_regs_struct& registers);
/// Whether the thread may have run a signal handler since its call ended. The result of the call is
/// then what the program would have got anyway.
bool is_returning_from_handler(TracedThread& thread);
/// Makes a call that failed with EINTR start again, unless a signal handler is about to run.
void restart_call(TracedThread& thread, const tracee::SystemCall& call);

}  // namespace stackwire::native::tracer
