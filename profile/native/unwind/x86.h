#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "profile/native/unwind/rule.h"

/// What is known of x86-64 code that has no unwind table.
namespace stackwire::native {

/// The registers that runtimes give a meaning, by their DWARF numbers.
namespace x86 {
inline constexpr std::uint8_t kRdi = 5;
inline constexpr std::uint8_t kRbp = 6;
inline constexpr std::uint8_t kRsp = 7;
inline constexpr std::uint8_t kR9 = 9;
inline constexpr std::uint8_t kR12 = 12;
inline constexpr std::uint8_t kR13 = 13;
inline constexpr std::uint8_t kRip = 16;
}  // namespace x86

/// Returns the rule for a frame of this size, which includes the return address at its top.
inline UnwindRule x86_frame_rule(std::int32_t bytes) {
  const ArchTraits& arch = traits_of(Arch::x86_64);
  UnwindRule rule{.kind = UnwindRule::Kind::offsets,
                  .return_register = arch.program_counter,
                  .cfa_register = arch.stack_pointer,
                  .cfa_offset = bytes};
  rule.add_saved(arch.program_counter, -8);
  return rule;
}

/// Whether the last bytes of `code`, which has at least 7, can be an x86 call.
inline bool ends_in_x86_call(std::string_view code) {
  const auto from_end = [&](std::size_t distance) {
    return static_cast<std::uint8_t>(code[code.size() - distance]);
  };
  if (from_end(5) == 0xE8) return true;
  // An indirect call is the opcode FF with 2 in the middle bits of the next byte, and then up to
  // five bytes of addressing. E8, above, is a direct call.
  return std::ranges::any_of(std::array{2, 3, 4, 6, 7}, [&](std::size_t length) {
    return from_end(length) == 0xFF && (from_end(length - 1) >> 3 & 7) == 2;
  });
}

}  // namespace stackwire::native
