#pragma once

#include "profile/native/machine/arch.h"
#include "profile/native/machine/byte_reader.h"

namespace stackwire::native {

/// Finds the end of the stack of a thread other than the main one in `bytes`, which were copied
/// from the address `start`. glibc puts the thread's descriptor (`struct pthread` in nptl/descr.h)
/// above its stack, and two words of it point to themselves. Those words count as stack here.
inline std::optional<std::uint64_t> end_of_thread_stack(Arch arch, std::uint64_t start,
                                                        std::string_view bytes) {
  // On x86-64 they are the first and third words of the descriptor. AArch64 has no such header, but
  // the head of the list of robust mutexes and the word before it point to the head.
  const std::uint64_t alignment = arch == Arch::x86_64 ? 64 : 16;
  constexpr std::uint64_t kRobustFutexOffset = -std::uint64_t{32};
  for (std::uint64_t at = -start % alignment; at + 24 <= bytes.size(); at += alignment) {
    if (load<std::uint64_t>(bytes, at) != start + at) continue;
    if (arch == Arch::x86_64 ? load<std::uint64_t>(bytes, at + 16) == start + at
                             : load<std::uint64_t>(bytes, at - 8) == start + at &&
                                   load<std::uint64_t>(bytes, at + 8) == kRobustFutexOffset)
      return start + at + 24;
  }
  return std::nullopt;
}

}  // namespace stackwire::native
