#include <algorithm>
#include <ranges>

#include "profile/base/text.h"
#include "profile/runtimes/cpython/cpu.h"

namespace stackwire::runtimes::cpython {
namespace {

/// The JIT's code keeps frame records, so the unwinder has already found its callers. Generated
/// code that the interpreter's own file has called is Python's, and any other is some library's.
MachineStack drop_aarch64_jit(const PythonStack& /*python*/, std::string_view interpreter,
                              const native::UnwoundStack& machine) {
  MachineStack stack{.truncated = machine.truncated};
  bool is_called_by_python = false;
  for (const native::WalkedFrame& frame : std::views::reverse(machine.frames)) {
    const Function* function = machine.code.function_at(frame.address);
    if (function != nullptr) is_called_by_python = file_name(function->library) == interpreter;
    if (function != nullptr || !is_called_by_python) stack.frames.push_back(frame);
  }
  std::ranges::reverse(stack.frames);
  return stack;
}

}  // namespace

PythonCpu python_on_aarch64() {
  return {.glibc_tid_offset = 0xd0,
          .trampoline_at = [](const native::ProcessMemory&,
                              std::uint64_t) -> const native::UnwindInfo* { return nullptr; },
          .unwind_past_jit = drop_aarch64_jit};
}

}  // namespace stackwire::runtimes::cpython
