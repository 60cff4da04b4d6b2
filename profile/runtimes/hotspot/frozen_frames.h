#pragma once

#include <optional>
#include <vector>

#include "profile/runtimes/hotspot/code_snapshot.h"
#include "profile/runtimes/hotspot/jvm.h"

namespace stackwire::runtimes::hotspot {

/// The outer frames of a virtual thread. When it parks, the JVM freezes its frames into chunks on
/// the heap. When it runs again, only the innermost are thawed onto its carrier's stack, and the
/// last of those returns to a barrier stub, which thaws the next. See
/// share/runtime/continuationFreezeThaw.cpp and cpu/CPU/stackChunkFrameStream_CPU.inline.hpp.
class FrozenFrames {
 public:
  /// Copies the chunks of the continuation whose barrier is the return address at `barrier_slot`,
  /// and adds their code to `snapshot`. Returns nothing if no continuation is found there.
  static std::optional<FrozenFrames> capture(Jvm& jvm, native::ThreadMotion motion,
                                             const native::StackCopy& stack,
                                             std::uint64_t barrier_slot, CodeSnapshot& snapshot);

  /// Copies the chunks of the `Continuation` at this address. Returns nothing if they cannot be
  /// read.
  static std::optional<FrozenFrames> of_continuation(Jvm& jvm, std::uint64_t address,
                                                     CodeSnapshot& snapshot);

  /// Appends every frozen frame. Returns false if some are not known.
  bool append_all(const CodeSnapshot& snapshot, native::SplicedStack& spliced) const;
  /// Returns up to `count` words of the innermost frames.
  [[nodiscard]] std::span<const std::uint64_t> innermost_words(std::size_t count) const;
  /// Appends the callers of the outermost thawed frame, which is the last in `spliced`. Returns
  /// false if some are not known.
  bool append_callers(const CodeSnapshot& snapshot, native::SplicedStack& spliced) const;

 private:
  /// The frames of one `StackChunk`. Positions are indexes of its words.
  struct Chunk {
    std::vector<std::uint64_t> words;
    /// The stack pointer of the innermost frozen frame. Below it lies what was thawed earlier.
    std::size_t top = 0;

    /// Returns 0 outside the copy.
    [[nodiscard]] std::uint64_t at(std::size_t index) const {
      return index < words.size() ? words[index] : 0;
    }
    /// An interpreted frame's frame pointer is stored as a distance from its slot.
    [[nodiscard]] std::size_t frame_pointer(std::size_t sp) const { return sp - 2 + at(sp - 2); }
  };

  static std::optional<Chunk> copy_chunk(Jvm& jvm, JavaHeap::Object object,
                                         std::size_t thawed_words, std::size_t max_words);
  static void add_code(Jvm& jvm, const Chunk& chunk, CodeSnapshot& snapshot);
  bool walk(const Chunk& chunk, std::size_t sp, std::size_t end, const CodeSnapshot& snapshot,
            native::SplicedStack& frames) const;
  [[nodiscard]] std::optional<native::SplicedStack> thawed_callers_of(
      const Function& callee, const CodeSnapshot& snapshot) const;

  JvmCpu cpu_;
  std::uint64_t address_mask_ = 0;
  /// The chunks are innermost first.
  std::vector<Chunk> chunks_;
  /// Whether the thread stood still, so that the chunks are as they were at the sample.
  bool is_exact_ = false;
  /// Whether the carrier's stack still had this barrier and continuation after the copy.
  bool is_still_mounted_ = false;
};

}  // namespace stackwire::runtimes::hotspot
