#include "profile/native/machine/arch.h"

#include "profile/native/machine/byte_reader.h"

namespace stackwire::native {
namespace {

// The DWARF number of each register in perf's order (asm/perf_regs.h): ax bx cx dx si di bp sp ip,
// the flags and six segment registers, r8 to r15.
constexpr std::array<std::int8_t, 24> kPerfX86 = {0,  3,  2,  1,  4, 5, 6,  7,  16, -1, -1, -1,
                                                  -1, -1, -1, -1, 8, 9, 10, 11, 12, 13, 14, 15};
// perf and DWARF number ARM's registers alike.
constexpr auto kPerfArm = [] {
  std::array<std::int8_t, Registers::kCount> numbers{};
  for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = static_cast<std::int8_t>(i);
  return numbers;
}();

constexpr std::array<std::uint8_t, 6> kCalleeSavedX86 = {6, 3, 12, 13, 14, 15};
constexpr std::array<std::uint8_t, 11> kCalleeSavedAarch64 = {29, 19, 20, 21, 22, 23,
                                                              24, 25, 26, 27, 28};
constexpr std::array<std::uint8_t, 8> kCalleeSavedArm = {11, kThumbFramePointer, 4, 5, 6, 8, 9, 10};

constexpr ArchTraits kX86Traits{.stack_pointer = 7,
                                .frame_pointer = 6,
                                .return_address = 16,
                                .program_counter = 16,
                                .callee_saved = kCalleeSavedX86,
                                .from_perf = kPerfX86};
constexpr ArchTraits kAarch64Traits{.stack_pointer = 31,
                                    .frame_pointer = 29,
                                    .return_address = 30,
                                    .program_counter = 32,
                                    .callee_saved = kCalleeSavedAarch64,
                                    .code_mask = (std::uint64_t{1} << 48) - 1,
                                    .from_perf = kPerfArm};
constexpr ArchTraits kArmTraits{.word_bytes = 4,
                                .stack_pointer = 13,
                                .frame_pointer = 11,
                                .return_address = 14,
                                .program_counter = 15,
                                .callee_saved = kCalleeSavedArm,
                                .code_mask = 0xFFFF'FFFE,
                                .from_perf = std::span(kPerfArm).first(16)};

}  // namespace

Arch parse_arch(std::string_view machine) {
  if (machine == "x86_64") return Arch::x86_64;
  if (machine == "aarch64" || machine == "arm64") return Arch::aarch64;
  return machine.starts_with("arm") ? Arch::arm : Arch::unknown;
}

Arch narrow_arch(Arch kernel) {
  return kernel == Arch::aarch64 || kernel == Arch::arm ? Arch::arm : Arch::unknown;
}

const ArchTraits& traits_of(Arch arch) {
  if (arch == Arch::aarch64) return kAarch64Traits;
  return arch == Arch::arm ? kArmTraits : kX86Traits;
}

std::uint64_t ArchTraits::perf_mask() const {
  std::uint64_t mask = 0;
  for (std::size_t i = 0; i < from_perf.size(); ++i) mask |= std::uint64_t{from_perf[i] >= 0} << i;
  return mask;
}

Registers Registers::from_perf(Arch arch, std::uint64_t mask, std::string_view packed) {
  const std::span<const std::int8_t> numbers = traits_of(arch).from_perf;
  Registers registers;
  for (std::uint64_t offset = 0; mask != 0; mask &= mask - 1, offset += 8) {
    const auto index = static_cast<std::size_t>(std::countr_zero(mask));
    const std::optional<std::uint64_t> value = load<std::uint64_t>(packed, offset);
    if (index < numbers.size()) {
      registers.set(static_cast<std::uint8_t>(numbers[index]), value);
    } else if (arch == Arch::arm && index == kAarch64Traits.program_counter) {
      // For a 32-bit process, a 64-bit kernel gives the program counter under its AArch64 number.
      registers.set(kArmTraits.program_counter, value);
    }
  }
  return registers;
}

}  // namespace stackwire::native
