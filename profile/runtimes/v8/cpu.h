#pragma once

#include <optional>
#include <string_view>

#include "profile/native/unwind/rule.h"

namespace stackwire::runtimes {

/// The registers and the stack of a sample.
struct V8Sample {
  const native::Registers& registers;
  const native::StackCopy& stack;
};

/// The machine code of a compiled function around the instruction that a sample has interrupted.
struct V8CodeWindow {
  std::string_view bytes;
  /// The offset of the interrupted instruction in `bytes`.
  std::size_t interrupted = 0;
  /// Whether `bytes` begins with the function's first instruction.
  bool is_at_start = false;
  /// The length of the prologue if this is baseline code.
  std::optional<std::uint64_t> baseline_prologue;
};

/// The parts of the V8 reader that differ between CPUs. The registers are those of
/// src/codegen/CPU/register-CPU.h, by their DWARF numbers.
struct V8Cpu {
  native::Arch arch = native::Arch::unknown;
  /// It holds the closure on entry to a function.
  std::uint8_t closure_register = 0;
  /// The interpreter keeps its bytecode array and the offset in it in these registers.
  std::uint8_t bytecode_register = 0;
  std::uint8_t bytecode_offset_register = 0;

  /// Returns the return address of a compiled function that has not set the frame pointer yet, or
  /// has already restored its caller's. Returns nothing while the function has its frame.
  std::optional<std::uint64_t> (*frameless_return_address)(const V8CodeWindow& code,
                                                           const V8Sample& sample) = nullptr;
  /// Returns the return address that the interrupted code has if it is a builtin without a frame.
  std::optional<std::uint64_t> (*leaf_return_address)(const V8Sample& sample) = nullptr;
  /// `code` is the `kV8CallBytes` before a return address.
  bool (*ends_in_call)(std::string_view code) = nullptr;
  /// Returns the address of the global variable that a getter loads, or 0. `code` is at `address`.
  std::uint64_t (*variable_of_getter)(std::string_view code, std::uint64_t address) = nullptr;
};

/// No call instruction is longer than this.
inline constexpr std::size_t kV8CallBytes = 7;

V8Cpu v8_on_x86_64();
V8Cpu v8_on_aarch64();

}  // namespace stackwire::runtimes
