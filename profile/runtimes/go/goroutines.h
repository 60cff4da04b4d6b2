#pragma once

#include <vector>

#include "profile/native/machine/arch.h"
#include "profile/native/machine/process_memory.h"

/// The structures of src/runtime/runtime2.go, as far as they are the same in all versions.
namespace stackwire::runtimes::go {

/// The start of a `g`. Each thread has one more for its system stack, `g0`.
struct Goroutine {
  std::uint64_t address = 0;
  std::uint64_t stack_low = 0;
  std::uint64_t stack_high = 0;
  /// The `m` that runs it, or 0.
  std::uint64_t thread = 0;
  /// The registers that were saved when the goroutine last left its stack.
  std::uint64_t stack_pointer = 0;
  std::uint64_t program_counter = 0;
  std::uint64_t frame_pointer = 0;

  [[nodiscard]] bool has_on_stack(std::uint64_t pointer) const {
    return stack_low <= pointer && pointer < stack_high;
  }
};

/// Returns nothing unless there is a `g` at `address`.
std::optional<Goroutine> read_goroutine(const native::ProcessMemory& memory, std::uint64_t address);

/// The goroutine for which a thread works on its system stack. Returns nothing if `g0` does not
/// belong to a system stack, or if the thread runs the scheduler.
std::optional<Goroutine> goroutine_behind(const native::ProcessMemory& memory, const Goroutine& g0);

/// A call from a goroutine into C.
struct CallOfC {
  Goroutine caller;
  /// Whether the goroutine's saved stack pointer is still that of this call.
  bool is_current = false;
};
/// Returns the calls into C that a copy of a system stack shows, outermost first. There is more
/// than one if C has called back into Go.
std::vector<CallOfC> calls_of_c(const native::ProcessMemory& memory, std::string_view system_stack);

/// The return addresses on the stack of a goroutine that has left it, innermost first, each less 1.
std::vector<native::ProcessAddress> callers_in(const native::ProcessMemory& memory,
                                               const Goroutine& goroutine);

}  // namespace stackwire::runtimes::go
