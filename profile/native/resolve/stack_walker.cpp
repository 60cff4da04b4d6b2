#include "profile/native/resolve/stack_walker.h"

#include <linux/perf_event.h>

#include <algorithm>

#include "profile/native/resolve/code_with_runtime.h"

namespace stackwire::native {
namespace {

/// musl has no unwind tables, so on ARM nothing marks the code that starts a program or a thread as
/// the root. It is known by having called `main`, or by lying at the very end of the stack's
/// memory.
bool ends_at_root(const SampleRecord& taken, const std::vector<WalkedFrame>& frames,
                  const AddressSpace& memory) {
  const Mapping* outermost = frames.size() < 2 ? nullptr : memory.find(frames.back().address);
  if (outermost == nullptr || outermost->binary == nullptr ||
      !outermost->binary->may_hold_c_library())
    return false;
  const ProcessAddress callee = frames[frames.size() - 2].address;
  if (const Mapping* mapping = memory.find(callee);
      mapping != nullptr && mapping->binary != nullptr &&
      mapping->binary->symbol_at(mapping->offset_of(callee)) == "main")
    return true;
  constexpr std::uint64_t kPageBytes = 4096;
  // Above a thread's stack lie only its thread-local variables and its descriptor.
  constexpr std::uint64_t kMostBytesAbove = 2048;
  const std::uint64_t end = frames.front().stack_pointer + taken.stack.size();
  return outermost->binary->library().find("musl") != std::string::npos && end % kPageBytes == 0 &&
         end - frames.back().stack_pointer < kMostBytesAbove;
}

/// The C and C++ libraries of most distributions keep no frame pointers, so a sound chain ends in
/// their code that starts a thread or calls `main`. Without a debug file, that code has no name.
bool starts_threads(const Function& function) {
  constexpr std::array<std::string_view, 4> kLibraries = {"libc.so", "libpthread", "libstdc++",
                                                          "ld-musl"};
  constexpr std::array<std::string_view, 3> kNames = {"start_thread", "__libc_start_",
                                                      "execute_native_thread_routine"};
  return std::ranges::any_of(
             kNames, [&](std::string_view name) { return function.name.starts_with(name); }) ||
         (is_unsymbolized(function) && std::ranges::any_of(kLibraries, [&](std::string_view name) {
            return function.library.starts_with(name);
          }));
}

/// Splits the call chain that the kernel walked into its two parts. Returns true if the kernel cut
/// it short.
bool read_call_chain(const SampleRecord& sample, WalkedStack& stack) {
  stack.kernel_frames.clear();
  stack.user_frames.clear();
  bool in_kernel = sample.in_kernel;
  for (ByteReader chain(sample.call_chain); !chain.rest().empty();) {
    const std::uint64_t entry = chain.u64();
    if (entry >= PERF_CONTEXT_MAX) {
      in_kernel = entry != PERF_CONTEXT_USER && entry != PERF_CONTEXT_GUEST_USER;
    } else if (entry < 2) {
      continue;  // hiperf leaves these where it found no caller.
    } else if (in_kernel) {
      stack.kernel_frames.push_back(ProcessAddress{entry - (stack.kernel_frames.empty() ? 0 : 1)});
    } else {
      stack.user_frames.push_back({ProcessAddress{entry - (stack.user_frames.empty() ? 0 : 1)}});
    }
  }
  const bool cut = stack.kernel_frames.size() + stack.user_frames.size() == sample.max_chain_length;
  // The sample's own address replaces the chain's first. With precise hardware events it is exact,
  // while the chain starts where the interrupt came, a few instructions later.
  if (raw(sample.ip) == 0 && !(stack.kernel_frames.empty() && stack.user_frames.empty()))
    return cut;
  if (sample.in_kernel) {
    stack.kernel_frames.resize(std::max<std::size_t>(stack.kernel_frames.size(), 1));
    stack.kernel_frames.front() = sample.ip;
  } else {
    stack.user_frames.resize(std::max<std::size_t>(stack.user_frames.size(), 1));
    stack.user_frames.front().address = sample.ip;
  }
  return cut;
}

}  // namespace

void walk_stack(const SampleRecord& sample, AddressSpace& memory, StackRepair& repair,
                WalkedStack& stack) {
  stack.truncated = read_call_chain(sample, stack);
  stack.repaired = false;
  if (sample.registers.empty()) return;
  if (sample.user_arch == Arch::unknown) {
    stack.truncated = true;
    return;
  }
  if (sample.stack.empty() && stack.user_frames.size() > 1) return;

  std::vector<WalkedFrame>& frames = stack.user_frames;
  frames.clear();
  CodeWithRuntime with_runtime(memory, sample.splicer.get());
  StackEnd end =
      unwind(sample.user_arch,
             Registers::from_perf(sample.user_arch, sample.register_mask, sample.registers),
             sample.splicer ? sample.splicer->stack_to_unwind(sample.stack) : sample.stack,
             sample.splicer ? static_cast<CodeMap&>(with_runtime) : memory, frames);
  if (end == StackEnd::no_unwind_info && ends_at_root(sample, frames, memory)) end = StackEnd::root;
  if (end != StackEnd::root && !frames.empty()) {
    const UnwindInfo* outermost = memory.unwind_info(frames.back().address);
    if (outermost != nullptr && outermost->may_begin_stack) end = StackEnd::root;
  }
  if (end == StackEnd::root) repair.remember(frames);
  stack.repaired = end == StackEnd::copy_exhausted && repair.repair(frames);
  stack.truncated = end != StackEnd::root && !stack.repaired;
}

void trim_to_root(WalkedStack& stack, AddressSpace& memory) {
  std::vector<WalkedFrame>& frames = stack.user_frames;
  if (frames.empty() || stack.truncated) return;
  frames.erase(
      std::find_if(frames.begin() + 1, frames.end(),
                   [&](const WalkedFrame& frame) { return memory.find(frame.address) == nullptr; }),
      frames.end());
  const UnwindInfo* outermost = memory.unwind_info(frames.back().address);
  if (outermost != nullptr && outermost->rule.kind == UnwindRule::Kind::root) return;
  const Function* function = CodeWithRuntime(memory, nullptr).function_at(frames.back().address);
  stack.truncated = frames.size() == 1 || function == nullptr || !starts_threads(*function);
}

}  // namespace stackwire::native
