// Large allocations ask for huge pages, which many systems give only on request. Otherwise a
// quarter of a large conversion's time goes to page faults, mostly in simdjson and std::vector.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <new>

#include "profile/base/budget.h"

void* operator new(std::size_t size) {
  constexpr std::size_t kWorthHugePages = std::size_t{4} << 20;
  // A table that doubles could overrun the budget of an upload between two of its checks.
  if (size >= kWorthHugePages) stackwire::budget::expect_bytes(size);
  auto* block = static_cast<char*>(std::malloc(size));
  if (block == nullptr) throw std::bad_alloc();
  if (size >= kWorthHugePages) {
    const std::size_t into_page = reinterpret_cast<std::uintptr_t>(block) % getpagesize();
    madvise(block - into_page, size + into_page, MADV_HUGEPAGE);
  }
  return block;
}

// If these were inlined, GCC would see memory from `new` passed to `free`, and warn.
[[gnu::noinline]] void operator delete(void* block) noexcept { std::free(block); }
[[gnu::noinline]] void operator delete(void* block, std::size_t /*size*/) noexcept {
  std::free(block);
}
