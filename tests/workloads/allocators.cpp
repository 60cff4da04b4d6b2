// Uses each way to allocate once. A function `leak_*` never frees 16 MiB, a function `free_*` frees
// 16 MiB at once, and a function `map_*` leaves 16 MiB mapped. A block of that size is always
// sampled.
#include <malloc.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <new>

constexpr std::size_t kSize = std::size_t{16} << 20;
constexpr std::align_val_t kAlignment{256};

template <class Pointer>
Pointer used(Pointer block) {
  if (block == nullptr) std::abort();
  asm volatile("" : "+r"(block) : : "memory");
  return block;
}

char* anonymous(std::size_t size, int flags = 0) {
  return used(static_cast<char*>(
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0)));
}

[[gnu::noipa]] void leak_malloc() { used(std::malloc(kSize)); }
[[gnu::noipa]] void leak_calloc() { used(std::calloc(kSize / 8, 8)); }
[[gnu::noipa]] void leak_realloc(void* block) { used(std::realloc(block, kSize)); }
[[gnu::noipa]] void leak_aligned_alloc() { used(std::aligned_alloc(64, kSize)); }
[[gnu::noipa]] void leak_memalign() { used(memalign(64, kSize)); }
[[gnu::noipa]] void leak_posix_memalign() {
  void* block = nullptr;
  if (posix_memalign(&block, 64, kSize) != 0) std::abort();
}
[[gnu::noipa]] void leak_new() { used(operator new(kSize)); }
[[gnu::noipa]] void leak_new_array() { used(new char[kSize]); }
[[gnu::noipa]] void leak_new_nothrow() { used(operator new(kSize, std::nothrow)); }
[[gnu::noipa]] void leak_new_aligned() { used(operator new[](kSize, kAlignment)); }
[[gnu::noipa]] void leak_in_child() { used(std::malloc(kSize)); }
[[gnu::noipa]] void leak_after_exec() { used(std::malloc(kSize)); }
[[gnu::noipa]] void leak_on_fiber() { used(std::malloc(kSize)); }

[[gnu::noipa]] void free_malloc() { std::free(used(std::malloc(kSize))); }
[[gnu::noipa]] void* free_by_realloc() { return used(std::malloc(kSize)); }
[[gnu::noipa]] void free_new() { operator delete(used(operator new(kSize))); }
[[gnu::noipa]] void free_new_array() { delete[] used(new char[kSize]); }
[[gnu::noipa]] void free_new_aligned() {
  operator delete(used(operator new(kSize, kAlignment)), kAlignment);
}

[[gnu::noipa]] void map_and_trim() { munmap(anonymous(kSize + 65536) + 65536, 65536); }
[[gnu::noipa]] void map_and_grow() {
  used(mremap(anonymous(kSize / 2), kSize / 2, kSize, MREMAP_MAYMOVE));
}

/// The page above its stack cannot be read, so a sampler that copied too much would crash.
void run_on_fiber() {
  constexpr std::size_t kStackBytes = std::size_t{32} << 10;
  char* stack = anonymous(2 * kStackBytes, MAP_STACK);
  mprotect(stack + kStackBytes, kStackBytes, PROT_NONE);
  ucontext_t caller;
  ucontext_t fiber;
  getcontext(&fiber);
  fiber.uc_stack = {.ss_sp = stack, .ss_size = kStackBytes};
  fiber.uc_link = &caller;
  makecontext(&fiber, leak_on_fiber, 0);
  swapcontext(&caller, &fiber);
}

int main(int argc, char** argv) {
  if (argc > 1) {
    leak_after_exec();
    return 0;
  }
  map_and_trim();
  map_and_grow();
  for (void (*step)() :
       {leak_malloc, leak_calloc, leak_aligned_alloc, leak_memalign, leak_posix_memalign, leak_new,
        leak_new_array, leak_new_nothrow, leak_new_aligned, run_on_fiber, free_malloc, free_new,
        free_new_array, free_new_aligned})
    step();
  leak_realloc(free_by_realloc());
  if (fork() == 0) {
    leak_in_child();
    execl(argv[0], argv[0], "again", nullptr);
    _exit(1);
  }
  int status = 1;
  wait(&status);
  try {
    used(operator new(kSize << 36));
  } catch (const std::bad_alloc&) {
    std::puts("bad_alloc");
  }
  return status;
}
