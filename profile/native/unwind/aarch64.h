#pragma once

#include "profile/native/unwind/rule.h"

/// The registers and instructions of AArch64 that matter where code has no unwind table. The
/// encodings are in section C4 of the Arm Architecture Reference Manual.
namespace stackwire::native::aarch64 {

/// These are DWARF numbers. Register xN has the number N.
inline constexpr std::uint8_t kFp = 29;
inline constexpr std::uint8_t kLr = 30;
inline constexpr std::uint8_t kSp = 31;
inline constexpr std::uint8_t kPc = 32;

inline constexpr std::size_t kInstructionBytes = 4;

/// `stp x29, x30, [sp, #-16]!`
inline constexpr std::uint32_t kPushFrameRecord = 0xA9BF7BFD;
/// `ldp x29, x30, [sp], #16`
inline constexpr std::uint32_t kPopFrameRecord = 0xA8C17BFD;
/// `mov x29, sp`
inline constexpr std::uint32_t kSetFramePointer = 0x910003FD;

/// Returns 0, which is no valid instruction, if `offset` is outside `code`.
inline std::uint32_t instruction_at(std::string_view code, std::uint64_t offset) {
  return load<std::uint32_t>(code, offset).value_or(0);
}

/// Matches `bl`, `blr`, and the forms of `blr` that authenticate their target.
constexpr bool is_call(std::uint32_t instruction) {
  return (instruction & 0xFC000000) == 0x94000000 || (instruction & 0xFEFFF000) == 0xD63F0000;
}

/// Matches `ret`, `retaa` and `retab`.
constexpr bool is_return(std::uint32_t instruction) {
  return (instruction & 0xFFFFF000) == 0xD65F0000;
}

/// Matches every unconditional branch: a jump, a call or a return.
constexpr bool always_branches(std::uint32_t instruction) {
  return (instruction & 0x7C000000) == 0x14000000 || (instruction & 0xFE000000) == 0xD6000000;
}

/// The rule for a frame of this size. If it has a frame record, that is at its top. Otherwise the
/// return address is still in the link register.
inline UnwindRule frame_rule(std::int32_t bytes, bool has_record) {
  UnwindRule rule{.kind = UnwindRule::Kind::offsets,
                  .return_register = kLr,
                  .cfa_register = kSp,
                  .cfa_offset = bytes};
  if (has_record) {
    rule.add_saved(kLr, -8);
    rule.add_saved(kFp, -16);
  }
  return rule;
}

}  // namespace stackwire::native::aarch64
