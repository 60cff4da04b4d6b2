#pragma once

#include "profile/native/machine/arch.h"

namespace stackwire::native {

/// The mask that removes the signature from a return address. AArch64 puts it in the bits above
/// the address space, whose size depends on the kernel's page size and number of page table levels.
/// `high_address` reveals that size: it must be in a thread's stack or in other memory whose place
/// the kernel has chosen, because the kernel fills the address space from the top.
inline std::uint64_t return_address_mask(Arch arch, std::uint64_t high_address) {
  if (arch == Arch::aarch64) {
    // These are the sizes below 48 bits for pages of 4, 64 and 16 KiB.
    for (const int bits : {39, 42, 47}) {
      if (high_address >> bits == 0) return (std::uint64_t{1} << bits) - 1;
    }
  }
  return traits_of(arch).code_mask;
}

}  // namespace stackwire::native
