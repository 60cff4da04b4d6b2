/// The C library's allocation functions, each of which passes its call to the next definition.
#include <dlfcn.h>
#include <link.h>
#include <malloc.h>
#include <sys/mman.h>

#include <cstdarg>
#include <cstdlib>
#include <span>

#include "agent/heap/sampler.h"

namespace stackwire::heap {
namespace {

template <class Function>
using Pointer = Function*;

/// Takes the place of a function until its first call, which may come before this library's
/// constructor.
template <auto& next, class Result, class... Arguments>
Result first_call(Arguments... arguments);

constinit Pointer<void*(size_t)> next_malloc = first_call<next_malloc>;
constinit Pointer<void*(size_t, size_t)> next_calloc = first_call<next_calloc>;
constinit Pointer<void*(void*, size_t)> next_realloc = first_call<next_realloc>;
constinit Pointer<void(void*)> next_free = first_call<next_free>;
constinit Pointer<void*(size_t, size_t)> next_aligned_alloc = first_call<next_aligned_alloc>;
constinit Pointer<int(void**, size_t, size_t)> next_posix_memalign =
    first_call<next_posix_memalign>;
constinit Pointer<void*(size_t, size_t)> next_memalign = first_call<next_memalign>;
constinit Pointer<void*(size_t)> next_valloc = first_call<next_valloc>;
constinit Pointer<void*(void*, size_t, int, int, int, off_t)> next_mmap = first_call<next_mmap>;
constinit Pointer<void*(void*, size_t, size_t, int, ...)> next_mremap = nullptr;
constinit Pointer<int(void*, size_t)> next_munmap = first_call<next_munmap>;

/// The code of the library that provides `malloc`.
std::uintptr_t allocator_start;
std::uintptr_t allocator_size;

template <class Function>
void find_next(Function*& next, const char* name) {
  next = reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

/// Returns false if it is reentered. In old versions of glibc, `dlsym` itself allocates, and
/// tolerates a failure of that.
bool find_functions() {
  static constinit bool is_searching = false;
  if (is_searching) return false;
  is_searching = true;
  find_next(next_mmap, "mmap");
  find_next(next_mremap, "mremap");
  find_next(next_munmap, "munmap");
  find_next(next_malloc, "malloc");
  find_next(next_free, "free");
  find_next(next_calloc, "calloc");
  find_next(next_realloc, "realloc");
  find_next(next_aligned_alloc, "aligned_alloc");
  find_next(next_posix_memalign, "posix_memalign");
  find_next(next_memalign, "memalign");
  find_next(next_valloc, "valloc");
  is_searching = false;
  return true;
}

template <auto& next, class Result, class... Arguments>
Result first_call(Arguments... arguments) {
  return find_functions() ? next(arguments...) : Result();
}

int find_allocator(dl_phdr_info* library, size_t /*size*/, void* /*unused*/) {
  for (const ElfW(Phdr) & segment : std::span(library->dlpi_phdr, library->dlpi_phnum)) {
    const std::uintptr_t start = library->dlpi_addr + segment.p_vaddr;
    if (segment.p_type != PT_LOAD ||
        reinterpret_cast<std::uintptr_t>(next_malloc) - start >= segment.p_memsz)
      continue;
    allocator_start = start;
    allocator_size = segment.p_memsz;
  }
  return 0;
}

bool is_in_allocator(const void* address) {
  return reinterpret_cast<std::uintptr_t>(address) - allocator_start < allocator_size;
}

/// Whether the definition that the program's calls reach is the program's own.
bool has_own_allocator() {
  Dl_info place{};
  void* entry = nullptr;
  const auto dladdr1 = reinterpret_cast<decltype(&::dladdr1)>(dlsym(RTLD_DEFAULT, "dladdr1"));
  Dl_info own{};
  // A program that only takes the function's address has an undefined symbol for it.
  return dladdr1 != nullptr && dladdr(&allocator_start, &own) != 0 &&
         dladdr1(dlsym(RTLD_DEFAULT, "malloc"), &place, &entry, RTLD_DL_SYMENT) != 0 &&
         place.dli_fbase != own.dli_fbase && entry != nullptr &&
         static_cast<const ElfW(Sym)*>(entry)->st_shndx != SHN_UNDEF;
}

[[gnu::constructor]] void start() {
  find_functions();
  dl_iterate_phdr(find_allocator, nullptr);
  find_operators();
  if (connect(has_own_allocator())) hook_python(program_invocation_short_name);
  // The lookups that failed must not leave a message for the program's own `dlerror`.
  dlerror();
}

void* map(const void* caller, void* place, size_t size, int protection, int flags, int file,
          off_t offset) {
  if ((flags & MAP_FIXED) != 0) note_unmapping(place, size);
  void* start = next_mmap(place, size, protection, flags, file, offset);
  // The allocator's own mappings are counted as the blocks that it makes of them.
  if (start != MAP_FAILED && (flags & (MAP_ANONYMOUS | MAP_STACK)) == MAP_ANONYMOUS &&
      (protection & PROT_WRITE) != 0 && !is_in_allocator(caller))
    note_mapping(start, size);
  return start;
}

}  // namespace
}  // namespace stackwire::heap

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved.
#pragma GCC visibility push(default)
using namespace stackwire::heap;  // NOLINT(google-build-using-namespace)
extern "C" {

void* malloc(size_t size) noexcept { return note_allocation(next_malloc(size), size); }

void* calloc(size_t count, size_t size) noexcept {
  return note_allocation(next_calloc(count, size), count * size);
}

void* realloc(void* block, size_t size) noexcept {
  note_release(block);
  return note_allocation(next_realloc(block, size), size);
}

void free(void* block) noexcept {
  note_release(block);
  next_free(block);
}

void* aligned_alloc(size_t alignment, size_t size) noexcept {
  return note_allocation(next_aligned_alloc(alignment, size), size);
}

int posix_memalign(void** block, size_t alignment, size_t size) noexcept {
  const int error = next_posix_memalign(block, alignment, size);
  if (error == 0) note_allocation(*block, size);
  return error;
}

void* memalign(size_t alignment, size_t size) noexcept {
  return note_allocation(next_memalign(alignment, size), size);
}

void* valloc(size_t size) noexcept { return note_allocation(next_valloc(size), size); }

void* mmap(void* place, size_t size, int protection, int flags, int file, off_t offset) noexcept {
  return map(__builtin_return_address(0), place, size, protection, flags, file, offset);
}

[[gnu::alias("mmap")]] void* mmap64(void*, size_t, int, int, int, off_t) noexcept;

void* mremap(void* old_start, size_t old_size, size_t size, int flags, ...) noexcept {
  std::va_list rest;
  va_start(rest, flags);
  void* place = (flags & MREMAP_FIXED) != 0 ? va_arg(rest, void*) : nullptr;
  va_end(rest);
  if (next_mremap == nullptr) find_functions();
  const bool was_sampled = note_unmapping(old_start, old_size);
  void* start = next_mremap(old_start, old_size, size, flags, place);
  if (was_sampled) {
    const bool has_failed = start == MAP_FAILED;
    note_mapping(has_failed ? old_start : start, has_failed ? old_size : size);
  }
  return start;
}

int munmap(void* start, size_t size) noexcept {
  note_unmapping(start, size);
  return next_munmap(start, size);
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
