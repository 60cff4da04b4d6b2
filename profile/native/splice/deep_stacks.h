#pragma once

#include <atomic>
#include <unordered_map>

#include "profile/native/splice/script_reader.h"

namespace stackwire::native {

/// A sample copies at most 64 KiB of the stack, which a script fills with some hundreds of calls.
/// This class reads the rest from the process, and gives a runtime's reader and splicer the whole
/// stack.
class DeepStacks {
 public:
  /// V8 and HotSpot allow a stack of 1 MiB by default.
  static constexpr std::size_t kMaxStackBytes = std::size_t{2} << 20;
  /// This bounds what the samples of one process hold while they wait to be unwound.
  static constexpr std::size_t kMaxBytesHeld = std::size_t{256} << 20;

  explicit DeepStacks(std::shared_ptr<const ProcessMemory> memory) : memory_(std::move(memory)) {}

  /// Calls `reader.capture(thread)`, with the complete stack if the sample's copy is truncated.
  std::shared_ptr<Splicer> capture(ScriptReader& reader, const CaughtThread& thread);

 private:
  class WholeStackSplicer;

  /// Splicers write to these numbers on another thread.
  using SharedNumber = std::shared_ptr<std::atomic<std::uint64_t>>;
  struct Thread {
    /// The stack pointer of its outermost frame, once a stack has been unwound to there.
    SharedNumber root = std::make_shared<std::atomic<std::uint64_t>>();
    /// It is set when no end of the stack was found, as on a fiber's stack in the heap.
    int samples_to_skip = 0;
  };

  /// Whether more of the stack may follow the copy, which starts at `start`.
  bool may_be_cut(Arch arch, std::uint64_t start, std::string_view copy);
  /// Reads from the end of the copy to the end of the stack. The result is empty if it cannot be
  /// trusted.
  std::string read_rest(std::uint64_t start, const CaughtThread& caught, Thread& thread) const;

  std::shared_ptr<const ProcessMemory> memory_;
  std::size_t longest_copy_ = 0;
  std::unordered_map<std::int32_t, Thread> threads_;
  SharedNumber bytes_held_ = std::make_shared<std::atomic<std::uint64_t>>();
};

}  // namespace stackwire::native
