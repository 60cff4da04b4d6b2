#include "profile/runtimes/glibc/joined_thread.h"

#include "profile/native/machine/byte_reader.h"

namespace stackwire::runtimes {

std::int32_t joined_thread(const native::ProcessMemory& memory, std::uint64_t futex,
                           std::int32_t expected_value) {
  // See `struct pthread` in glibc's nptl/descr.h. The states are "exiting" and "joinable".
  if (expected_value != 1 && expected_value != 2) return expected_value;
  // Between the id and the state lies the first block of thread-specific data, and right after that
  // a pointer to it. The descriptor is recognised by this pointer.
  constexpr std::uint64_t kBlockBytes = 512;
  constexpr std::uint64_t kIdToBlock = 64;
  constexpr std::uint64_t kBytesSearched = 384;
  const std::uint64_t start = futex / 8 * 8 - kBytesSearched;
  const std::string before = memory.bytes(start, kBytesSearched).value_or("");
  for (std::uint64_t at = 0; at < before.size(); at += 8) {
    const std::uint64_t block = start + at - kBlockBytes;
    if (native::load<std::uint64_t>(before, at) == block)
      return memory.value<std::int32_t>(block - kIdToBlock).value_or(0);
  }
  return expected_value;
}

}  // namespace stackwire::runtimes
