#pragma once

#include <cstdint>
#include <string_view>

namespace stackwire::native {

/// An x86-64 instruction, as far as it matters to the control flow and to the stack's frames.
struct X86Instruction {
  enum class Kind : std::uint8_t {
    other,
    trap,  ///< Execution does not go on: `hlt`, `int3`, `ud2`, or bytes that are no instruction.
    call,
    branch,  ///< A conditional jump.
    jump,
    computed_jump,  ///< A `switch`, or a tail call through a pointer.
    ret,            ///< Also a jump through the global offset table, which is a tail call.
    push,           ///< Of the register `from`.
    pop,            ///< Into the register `to`.
    leave,
    move,  ///< The register `to` becomes `from` plus `offset`.
  };
  enum class Register : std::uint8_t { other, rsp, rbp };

  Kind kind = Kind::trap;
  std::uint8_t length = 1;
  Register to = Register::other;
  Register from = Register::other;
  /// For a jump or a branch, the distance from its end to its target.
  std::int64_t offset = 0;
};

inline constexpr std::size_t kLongestX86Instruction = 15;

/// Decodes the instruction at the start of `code`. The encodings are those of appendix A in volume
/// 2 of Intel's Software Developer's Manual.
X86Instruction decode_x86(std::string_view code);

}  // namespace stackwire::native
