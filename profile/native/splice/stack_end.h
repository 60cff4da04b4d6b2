#pragma once

#include "profile/native/machine/byte_reader.h"

namespace stackwire::native {

/// Where the stack of a thread other than the main one ends, if that is within `bytes`, which were
/// copied from `start`. On x86-64, glibc puts the thread's control block above its stack. The block
/// is aligned, and has its own address in its first and third words, which count as stack here.
inline std::optional<std::uint64_t> end_of_thread_stack(std::uint64_t start,
                                                        std::string_view bytes) {
  constexpr std::uint64_t kAlignment = 64;
  for (std::uint64_t at = -start % kAlignment; at + 24 <= bytes.size(); at += kAlignment) {
    if (load<std::uint64_t>(bytes, at) == start + at &&
        load<std::uint64_t>(bytes, at + 16) == start + at)
      return start + at + 24;
  }
  return std::nullopt;
}

}  // namespace stackwire::native
