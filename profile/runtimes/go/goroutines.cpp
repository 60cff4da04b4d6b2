#include "profile/runtimes/go/goroutines.h"

#include <algorithm>
#include <array>

#include "profile/native/machine/byte_reader.h"

namespace stackwire::runtimes::go {
namespace {

/// Go ends a program if one of its goroutines needs a larger stack.
constexpr std::uint64_t kLargestGoStack = std::uint64_t{1} << 30;

bool may_be_go_pointer(std::uint64_t word) {
  return word % 8 == 0 && word >= 0x10000 && word < std::uint64_t{1} << 47;
}

}  // namespace

std::optional<Goroutine> read_goroutine(const native::ProcessMemory& memory,
                                        std::uint64_t address) {
  if (!may_be_go_pointer(address)) return std::nullopt;
  // stack.lo, stack.hi, two guards, _panic, _defer, m; and in `sched`: sp, pc, g, ctxt and more.
  const auto read = memory.value<std::array<std::uint64_t, 14>>(address);
  if (!read) return std::nullopt;
  const std::array<std::uint64_t, 14>& words = *read;
  Goroutine goroutine{address, words[0], words[1], words[6], words[7], words[8]};
  if (words[9] != address || goroutine.stack_low >= goroutine.stack_high) return std::nullopt;
  // Go 1.25 has removed a field before `bp`. Until then, the word in its new place is 0.
  goroutine.frame_pointer = words[12] != 0 ? words[12] : words[13];
  return goroutine;
}

std::optional<Goroutine> goroutine_behind(const native::ProcessMemory& memory,
                                          const Goroutine& g0) {
  // An `m` starts with its g0. Its `curg` has moved between versions, but is the only other
  // goroutine there that points back to it.
  constexpr std::size_t kFirstPlace = 20;
  const auto thread = memory.value<std::array<std::uint64_t, 32>>(g0.thread);
  if (!thread || thread->front() != g0.address) return std::nullopt;
  for (const std::uint64_t word : std::span(*thread).subspan(kFirstPlace)) {
    const auto goroutine = word != g0.address ? read_goroutine(memory, word) : std::nullopt;
    if (goroutine && goroutine->thread == g0.thread) return goroutine;
  }
  return std::nullopt;
}

std::vector<CallOfC> calls_of_c(const native::ProcessMemory& memory,
                                std::string_view system_stack) {
  // `asmcgocall` saves how much of the goroutine's stack is in use, and above that the goroutine.
  constexpr std::uint64_t kLeastDepth = 64;
  int reads_left = 32;
  std::vector<CallOfC> calls;
  for (std::size_t end = system_stack.size() / 8 * 8; end >= 16 && reads_left > 0; end -= 8) {
    const auto [depth, address] = native::load<std::array<std::uint64_t, 2>>(system_stack, end - 16)
                                      .value_or(std::array<std::uint64_t, 2>{});
    if (depth < kLeastDepth || depth > kLargestGoStack || depth % 8 != 0 ||
        !may_be_go_pointer(address))
      continue;
    --reads_left;
    const std::optional<Goroutine> caller = read_goroutine(memory, address);
    if (!caller || depth > caller->stack_high - caller->stack_low) continue;
    calls.push_back({*caller, caller->stack_high - depth == caller->stack_pointer});
    if (calls.back().is_current) break;
  }
  return calls;
}

std::vector<native::ProcessAddress> callers_in(const native::ProcessMemory& memory,
                                               const Goroutine& goroutine) {
  constexpr std::uint64_t kMostBytes = 256 << 10;
  const std::uint64_t start = goroutine.stack_pointer;
  if (!goroutine.has_on_stack(start)) return {};
  const std::string stack =
      memory.bytes(start, std::min(goroutine.stack_high - start, kMostBytes)).value_or("");
  std::vector<native::ProcessAddress> callers;
  const auto add_caller = [&](std::uint64_t slot) {
    const std::optional<std::uint64_t> address = native::load<std::uint64_t>(stack, slot - start);
    if (address) callers.push_back(native::ProcessAddress{*address - 1});
    return address.has_value();
  };
  // Before Go 1.21, the functions that switch stacks have no frame of their own.
  if (goroutine.frame_pointer != start) add_caller(start);
  for (std::uint64_t frame = goroutine.frame_pointer; add_caller(frame + 8);) {
    const std::uint64_t next = native::load<std::uint64_t>(stack, frame - start).value_or(0);
    // The goroutine's first function has saved no frame pointer of this stack.
    if (next <= frame) break;
    frame = next;
  }
  return callers;
}

}  // namespace stackwire::runtimes::go
