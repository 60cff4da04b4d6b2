/// CPython serves small objects from arenas of its own, which `malloc` does not see.
#include <dlfcn.h>

#include <cstring>
#include <utility>

#include "agent/heap/sampler.h"

namespace stackwire::heap {
namespace {

/// CPython's `PyMemAllocatorEx`.
struct PythonAllocator {
  void* context;
  void* (*allocate)(void* context, size_t size);
  void* (*allocate_zeroed)(void* context, size_t count, size_t size);
  void* (*reallocate)(void* context, void* block, size_t size);
  void (*free)(void* context, void* block);
};

/// Counts a request here, and not again in the `malloc` or the `mmap` that may serve it.
void* count_once(size_t size, const auto& allocate) {
  const bool was_nested = std::exchange(this_thread.is_nested, true);
  void* block = allocate();
  this_thread.is_nested = was_nested;
  return note_allocation(block, size);
}

const PythonAllocator& wrapped(void* context) { return *static_cast<PythonAllocator*>(context); }

void* python_allocate(void* context, size_t size) {
  const PythonAllocator& next = wrapped(context);
  return count_once(size, [&] { return next.allocate(next.context, size); });
}

void* python_allocate_zeroed(void* context, size_t count, size_t size) {
  const PythonAllocator& next = wrapped(context);
  return count_once(count * size, [&] { return next.allocate_zeroed(next.context, count, size); });
}

void* python_reallocate(void* context, void* block, size_t size) {
  const PythonAllocator& next = wrapped(context);
  note_release(block);
  return count_once(size, [&] { return next.reallocate(next.context, block, size); });
}

void python_free(void* context, void* block) {
  const PythonAllocator& next = wrapped(context);
  note_release(block);
  next.free(next.context, block);
}

template <class Function>
Function* find(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

}  // namespace

void hook_python(const char* program) {
  using Accessor = void(int domain, PythonAllocator* allocator);
  auto* get = find<Accessor>("PyMem_GetAllocator");
  auto* set = get != nullptr ? find<Accessor>("PyMem_SetAllocator") : nullptr;
  // PyPy has no interpreter state of this name.
  if (set == nullptr || find<void()>("_PyRuntime") == nullptr) return;
  // These are the domains MEM and OBJ. RAW calls `malloc`.
  static constinit std::array<PythonAllocator, 2> originals{};
  int domain = 1;
  for (PythonAllocator& original : originals) {
    get(domain, &original);
    PythonAllocator hooks{&original, python_allocate, python_allocate_zeroed, python_reallocate,
                          python_free};
    set(domain++, &hooks);
  }
  auto* is_finalizing = find<int()>("Py_IsFinalizing");
  if (is_finalizing == nullptr) is_finalizing = find<int()>("_Py_IsFinalizing");
  // A program that embeds Python may go on after it has shut that down.
  note_interpreter(std::strstr(program, "python") != nullptr ? is_finalizing : nullptr);
}

}  // namespace stackwire::heap
