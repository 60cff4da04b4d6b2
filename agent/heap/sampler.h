#pragma once

#include "agent/heap/address_set.h"
#include "agent/heap/ring.h"

/// The allocation sampler, which stackwire preloads into a command. It runs inside `malloc`, so it
/// never allocates or locks, and it leaves `errno` alone.
#pragma GCC visibility push(hidden)
namespace stackwire::heap {

struct ThreadState {
  /// The allocation that takes this below zero is sampled.
  std::int64_t bytes_until_sample;
  std::uint64_t random;
  /// Whether `bytes_until_sample` has been drawn, and with how many doublings of the interval.
  bool has_drawn;
  std::uint8_t doublings;
  /// It is true while the thread is in an allocator whose requests are counted already.
  bool is_nested;
  /// The thread's stack is known to be readable from this address up.
  std::uintptr_t readable_stack;
};

// NOLINTBEGIN(bugprone-dynamic-static-initializers): `constinit` rules that out.
extern constinit thread_local ThreadState this_thread;
extern constinit AddressSet sampled_blocks;
// NOLINTEND(bugprone-dynamic-static-initializers)

/// Attaches the ring that the environment names. Until then, and if it fails, nothing is sampled.
bool connect(bool has_own_allocator);
/// From now on each sampled thread waits while its script frames are read. While `is_exiting` is
/// true, a block that is freed counts as one that the program has kept to its end.
void note_interpreter(int (*is_exiting)());

/// Returns whether the next sampled byte is among the next `size` bytes.
inline bool count_bytes(std::size_t size) {
  this_thread.bytes_until_sample -= static_cast<std::int64_t>(size);
  return this_thread.bytes_until_sample < 0;
}

/// `sample_allocation` and `note_allocation` return `block`, so that a hook can tail-call them.
void* sample_allocation(void* block, std::size_t size);
inline void* note_allocation(void* block, std::size_t size) {
  if (block == nullptr) [[unlikely]]
    return block;
  if (count_bytes(size)) [[unlikely]]
    return sample_allocation(block, size);
  return block;
}

void report_release(void* block);
/// This must be called before the block is freed, since another thread may get the address right
/// after that.
inline void note_release(void* block) {
  if (sampled_blocks.may_contain(reinterpret_cast<std::uintptr_t>(block))) [[unlikely]]
    report_release(block);
}

void note_mapping(void* start, std::size_t size);
/// Returns whether a reported mapping began at `start`.
bool note_unmapping(void* start, std::size_t size);

/// Copies the registers and the stack of its caller.
void copy_stack(StackSample& sample);

/// Wraps CPython's allocators, if the program has them. `program` is its argv[0].
void hook_python(const char* program);

/// Looks up the functions that the hooks of `new` and `delete` pass their calls to.
void find_operators();

}  // namespace stackwire::heap
#pragma GCC visibility pop
