#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace stackwire::native {

enum class Arch : std::uint8_t { unknown, x86_64, aarch64, arm };

/// Parses a machine name as `uname -m` prints it.
Arch parse_arch(std::string_view machine);
/// Returns the architecture of a 32-bit process under a kernel of this architecture.
Arch narrow_arch(Arch kernel);

/// The facts about an architecture that unwinding needs. Registers are given by DWARF number.
struct ArchTraits {
  std::uint8_t word_bytes = 8;
  std::uint8_t stack_pointer = 0;
  std::uint8_t frame_pointer = 0;
  /// Where a function finds its return address: the link register, or on x86 the pseudo-register
  /// that DWARF has for it.
  std::uint8_t return_address = 0;
  std::uint8_t program_counter = 0;
  /// The registers that a call preserves, the frame pointer first. Hand-written code may compute
  /// its frame's address from any of them. No others are restored.
  std::span<const std::uint8_t> callee_saved;
  /// Clears the bits that are not part of a code address: a pointer's signature, or the Thumb bit.
  std::uint64_t code_mask = ~std::uint64_t{0};
  /// The DWARF number of each of perf's registers, or -1.
  std::span<const std::int8_t> from_perf;

  /// Returns `sample_regs_user` for all the registers that have a DWARF number.
  [[nodiscard]] std::uint64_t perf_mask() const;
};

inline constexpr std::uint8_t kThumbFramePointer = 7;

/// `arch` must not be `Arch::unknown`.
const ArchTraits& traits_of(Arch arch);

class Registers {
 public:
  static constexpr std::size_t kCount = 33;

  /// `packed` has a 64-bit value for each bit of `mask`, as in a perf sample.
  static Registers from_perf(Arch arch, std::uint64_t mask, std::string_view packed);

  [[nodiscard]] std::optional<std::uint64_t> get(std::uint64_t number) const {
    if (number >= kCount || (known_ >> number & 1) == 0) return std::nullopt;
    return values_[number];
  }
  void set(std::uint8_t number, std::optional<std::uint64_t> value) {
    if (number >= kCount) return;
    values_[number] = value.value_or(0);
    known_ = (known_ & ~(std::uint64_t{1} << number)) | std::uint64_t{value.has_value()} << number;
  }

 private:
  std::array<std::uint64_t, kCount> values_{};
  std::uint64_t known_ = 0;
};

/// An address in the memory of a running process.
enum class ProcessAddress : std::uint64_t {};
/// A distance from the start of a binary's file.
enum class FileOffset : std::uint64_t {};
/// An address as the linker laid a binary out, which its symbols, unwind tables and DWARF use.
enum class LinkAddress : std::uint64_t {};

template <class Address>
constexpr std::uint64_t raw(Address address) {
  return static_cast<std::uint64_t>(address);
}

}  // namespace stackwire::native
