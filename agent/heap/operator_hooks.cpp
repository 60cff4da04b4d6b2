/// Every form of `new` and `delete`. Those of the C++ library call `malloc`, but jemalloc, tcmalloc
/// and mimalloc define their own, which do not.
#include <dlfcn.h>

#include <cstdlib>
#include <new>

#include "agent/heap/sampler.h"

namespace stackwire::heap {
namespace {

/// The forms come in pairs, for one object and for an array.
constexpr std::array kOperatorNames = {"_Znwm",
                                       "_Znam",
                                       "_ZnwmRKSt9nothrow_t",
                                       "_ZnamRKSt9nothrow_t",
                                       "_ZnwmSt11align_val_t",
                                       "_ZnamSt11align_val_t",
                                       "_ZnwmSt11align_val_tRKSt9nothrow_t",
                                       "_ZnamSt11align_val_tRKSt9nothrow_t",
                                       "_ZdlPv",
                                       "_ZdaPv",
                                       "_ZdlPvm",
                                       "_ZdaPvm",
                                       "_ZdlPvRKSt9nothrow_t",
                                       "_ZdaPvRKSt9nothrow_t",
                                       "_ZdlPvSt11align_val_t",
                                       "_ZdaPvSt11align_val_t",
                                       "_ZdlPvmSt11align_val_t",
                                       "_ZdaPvmSt11align_val_t",
                                       "_ZdlPvSt11align_val_tRKSt9nothrow_t",
                                       "_ZdaPvSt11align_val_tRKSt9nothrow_t"};

/// An entry is null in a program that does not link a C++ library, and may load one later.
constinit std::array<void*, kOperatorNames.size()> next_operators{};
constinit bool has_searched = false;

void* next_operator(std::size_t form) {
  if (!has_searched) [[unlikely]]
    find_operators();
  return next_operators[form];
}

/// The definition in the C++ library that a plugin has brought along.
void* operator_of_caller(std::size_t form, const void* caller) {
  Dl_info library{};
  void* handle =
      dladdr(caller, &library) != 0 ? dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  if (handle == nullptr) return nullptr;
  void* found = dlsym(handle, kOperatorNames[form]);
  dlclose(handle);
  return found;
}

void* plain_allocation(size_t size, auto... /*nothrow*/) { return std::malloc(size + (size == 0)); }
void* plain_allocation(size_t size, std::align_val_t alignment, auto... /*nothrow*/) {
  void* block = nullptr;
  posix_memalign(&block, std::max(static_cast<size_t>(alignment), sizeof block),
                 size + (size == 0));
  return block;
}

template <class... Rest>
[[gnu::always_inline]] inline void* allocate(std::size_t form, size_t size, Rest... rest) {
  using Operator = void*(size_t, Rest...);
  void* next = next_operator(form);
  if (next == nullptr) {
    if (void* block = plain_allocation(size, rest...)) return block;
    // Only a C++ library can call the new handler and throw `std::bad_alloc`.
    next = operator_of_caller(form, __builtin_return_address(0));
    if (next == nullptr) return form / 2 % 2 == 1 ? nullptr : (std::abort(), nullptr);
  }
  // If the operator has called a hook such as `malloc`, that has counted the block and changed
  // the distance. Setting `is_nested` instead would leave it set after an exception.
  const std::int64_t distance = this_thread.bytes_until_sample;
  void* block = reinterpret_cast<Operator*>(next)(size, rest...);
  return this_thread.bytes_until_sample == distance ? note_allocation(block, size) : block;
}

template <class... Rest>
void release(std::size_t form, void* block, Rest... rest) {
  void* next = next_operator(form);
  if (next == nullptr) return std::free(block);
  note_release(block);
  reinterpret_cast<void (*)(void*, Rest...)>(next)(block, rest...);
}

}  // namespace

void find_operators() {
  // A failed lookup allocates its message, so the others are made only if the first succeeds.
  for (std::size_t form = 0; form < kOperatorNames.size(); ++form) {
    if (form == 0 || next_operators[0] != nullptr)
      next_operators[form] = dlsym(RTLD_NEXT, kOperatorNames[form]);
  }
  has_searched = true;
}

}  // namespace stackwire::heap

using stackwire::heap::allocate;
using stackwire::heap::release;
using Alignment = std::align_val_t;
using NoThrow = const std::nothrow_t&;

// clang-format off
void* operator new(size_t size) { return allocate(0, size); }
void* operator new[](size_t size) { return allocate(1, size); }
void* operator new(size_t size, NoThrow tag) noexcept { return allocate(2, size, &tag); }
void* operator new[](size_t size, NoThrow tag) noexcept { return allocate(3, size, &tag); }
void* operator new(size_t size, Alignment to) { return allocate(4, size, to); }
void* operator new[](size_t size, Alignment to) { return allocate(5, size, to); }
void* operator new(size_t size, Alignment to, NoThrow tag) noexcept { return allocate(6, size, to, &tag); }
void* operator new[](size_t size, Alignment to, NoThrow tag) noexcept { return allocate(7, size, to, &tag); }
void operator delete(void* block) noexcept { release(8, block); }
void operator delete[](void* block) noexcept { release(9, block); }
void operator delete(void* block, size_t size) noexcept { release(10, block, size); }
void operator delete[](void* block, size_t size) noexcept { release(11, block, size); }
void operator delete(void* block, NoThrow tag) noexcept { release(12, block, &tag); }
void operator delete[](void* block, NoThrow tag) noexcept { release(13, block, &tag); }
void operator delete(void* block, Alignment to) noexcept { release(14, block, to); }
void operator delete[](void* block, Alignment to) noexcept { release(15, block, to); }
void operator delete(void* block, size_t size, Alignment to) noexcept { release(16, block, size, to); }
void operator delete[](void* block, size_t size, Alignment to) noexcept { release(17, block, size, to); }
void operator delete(void* block, Alignment to, NoThrow tag) noexcept { release(18, block, to, &tag); }
void operator delete[](void* block, Alignment to, NoThrow tag) noexcept { release(19, block, to, &tag); }
// clang-format on
