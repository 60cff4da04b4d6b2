#include "profile/runtimes/hotspot/frozen_frames.h"

#include <algorithm>

namespace stackwire::runtimes::hotspot {
namespace {

constexpr std::string_view kContinuationClass = "jdk/internal/vm/Continuation";
constexpr std::string_view kStackChunkClass = "jdk/internal/vm/StackChunk";
constexpr std::size_t kMaxFrozenWords = 128 << 10;
constexpr std::size_t kMaxChunks = 256;
/// How much of the thawed part of a chunk is searched for the frame that a late sample ends in.
constexpr std::size_t kThawedWords = 512;

/// The frame that has entered the continuation holds a `ContinuationEntry` just below its frame
/// pointer, which refers to the object. Its layout differs between versions, and is not described.
std::uint64_t find_continuation_slot(JavaHeap& heap, const native::StackCopy& stack,
                                     std::uint64_t barrier_slot) {
  constexpr std::uint64_t kMaxArgumentBytes = 4096;
  constexpr std::uint64_t kLeastDistance = 32;
  constexpr std::uint64_t kMostDistance = 80;
  const std::uint64_t frame_pointer = stack.word_at(barrier_slot - 8).value_or(0);
  if (frame_pointer - barrier_slot > kMaxArgumentBytes) return 0;
  for (std::uint64_t below = kLeastDistance; below <= kMostDistance; below += 8) {
    const std::uint64_t slot = frame_pointer - below;
    if (slot > barrier_slot && heap.object_at(stack.word_at(slot).value_or(0), kContinuationClass))
      return slot;
  }
  return 0;
}

/// Whether the frame is a call of `function` that was not inlined.
bool is_call_of(const native::SplicedFrame& frame, const Function& function) {
  return !frame.inlined && *frame.function == function;
}

}  // namespace

std::optional<FrozenFrames::Chunk> FrozenFrames::copy_chunk(Jvm& jvm, JavaHeap::Object object,
                                                            std::size_t thawed_words,
                                                            std::size_t max_words) {
  if (!object) return std::nullopt;
  const auto number = [&](std::string_view field) -> std::int64_t {
    return jvm.heap.integer(object, field);
  };
  const std::int64_t top = number("sp");
  const std::int64_t bottom = object.type->fields.contains("bottom")
                                  ? number("bottom")
                                  : number("size") - number("argsize");
  if (top < 0 || bottom - top > static_cast<std::int64_t>(max_words)) return std::nullopt;
  // A frame's return address and frame pointer lie in the two words below its stack pointer.
  const std::int64_t end = std::max(top, bottom);
  const std::int64_t first =
      std::max<std::int64_t>(top - 2 - static_cast<std::int64_t>(thawed_words), 0);
  Chunk chunk{std::vector<std::uint64_t>(end - first), static_cast<std::size_t>(top - first)};
  if (!jvm.memory.fill(object.address + object.type->instance_bytes + 8 * first,
                       {reinterpret_cast<char*>(chunk.words.data()), 8 * chunk.words.size()}))
    return std::nullopt;
  return chunk;
}

void FrozenFrames::add_code(Jvm& jvm, const Chunk& chunk, CodeSnapshot& snapshot) {
  for (std::size_t sp = 2; sp <= chunk.words.size(); ++sp) {
    if (!jvm.code.contains(chunk.at(sp - 1))) continue;
    const CodeSite* site = snapshot.add_return_address(chunk.at(sp - 1), jvm);
    if (site != nullptr && site->is_interpreter())
      snapshot.add_method(chunk.at(chunk.frame_pointer(sp) - kMethodSlot / 8), jvm.methods,
                          jvm.epoch);
  }
}

std::optional<FrozenFrames> FrozenFrames::capture(Jvm& jvm, native::ThreadMotion motion,
                                                  const native::StackCopy& stack,
                                                  std::uint64_t barrier_slot,
                                                  CodeSnapshot& snapshot) {
  const std::uint64_t slot = find_continuation_slot(jvm.heap, stack, barrier_slot);
  if (slot == 0) return std::nullopt;
  std::optional<FrozenFrames> frozen =
      of_continuation(jvm, stack.word_at(slot).value_or(0), snapshot);
  if (!frozen) return std::nullopt;
  const auto is_unchanged = [&](std::uint64_t address) {
    return jvm.memory.value<std::uint64_t>(address) == stack.word_at(address);
  };
  frozen->is_exact_ = motion != native::ThreadMotion::running;
  frozen->is_still_mounted_ = is_unchanged(barrier_slot) && is_unchanged(slot);
  return frozen;
}

std::optional<FrozenFrames> FrozenFrames::of_continuation(Jvm& jvm, std::uint64_t address,
                                                          CodeSnapshot& snapshot) {
  const auto continuation = jvm.heap.object_at(address, kContinuationClass);
  FrozenFrames frozen;
  frozen.cpu_ = jvm.cpu;
  frozen.address_mask_ = jvm.code.address_mask();
  std::size_t words_left = kMaxFrozenWords;
  for (std::uint64_t next = jvm.heap.reference(continuation, "tail"); next != 0;) {
    const JavaHeap::Object object = jvm.heap.object_at(next, kStackChunkClass);
    std::optional<Chunk> chunk =
        copy_chunk(jvm, object, frozen.chunks_.empty() ? kThawedWords : 0, words_left);
    if (!chunk || frozen.chunks_.size() == kMaxChunks) return std::nullopt;
    words_left -= chunk->words.size() - chunk->top;
    frozen.chunks_.push_back(std::move(*chunk));
    next = jvm.heap.reference(object, "parent");
  }
  for (const Chunk& chunk : frozen.chunks_) add_code(jvm, chunk, snapshot);
  return frozen;
}

/// Appends the frames from the one at `sp` on. Returns false unless they lead exactly to `end`, or,
/// if that is the end of the chunk, beyond it.
bool FrozenFrames::walk(const Chunk& chunk, std::size_t sp, std::size_t end,
                        const CodeSnapshot& snapshot, native::SplicedStack& frames) const {
  // A callee that is interpreted moves the stack pointer, but not the one from which sizes count.
  std::size_t unextended_sp = sp;
  while (sp < end) {
    const CodeSnapshot::Place* place = snapshot.place_at((chunk.at(sp - 1) & address_mask_) - 1);
    if (place == nullptr) return false;
    const std::size_t callee_sp = sp;
    bool is_last = false;
    if (place->site->is_interpreter()) {
      const std::size_t fp = chunk.frame_pointer(sp);
      const JavaMethod* method = snapshot.method_at(chunk.at(fp - kMethodSlot / 8));
      if (method == nullptr) return false;
      const std::uint64_t bytecode = chunk.at(fp - cpu_.bytecode_slot / 8);
      frames.frames.push_back({.function = method->function.get(),
                               .line = method->call_at(bytecode - method->bytecode.start).line});
      // On the heap, these two slots hold distances from the frame pointer, in words.
      is_last = fp + chunk.at(fp - cpu_.locals_slot / 8) + 1 >= chunk.words.size();
      unextended_sp = fp + chunk.at(fp - kCallersStackSlot / 8);
      sp = fp + 2;
    } else {
      append_calls(place->site->calls, frames);
      unextended_sp += place->site->blob->frame_bytes / 8;
      sp = unextended_sp;
      is_last = sp + 2 >= chunk.words.size();
    }
    if (sp <= callee_sp) return false;
    if (is_last) return end == chunk.words.size();
  }
  return sp == end;
}

/// Thawing leaves a frame's copy in its chunk. So the callers of a thawed frame can be followed
/// from there up to the frozen ones, even if the thread has returned from them since the sample.
std::optional<native::SplicedStack> FrozenFrames::thawed_callers_of(
    const Function& callee, const CodeSnapshot& snapshot) const {
  const Chunk& chunk = chunks_.front();
  for (std::size_t sp = chunk.top; sp-- > 2;) {
    native::SplicedStack thawed;
    if (!walk(chunk, sp, chunk.top, snapshot, thawed)) continue;
    const auto first = std::ranges::find(thawed.frames, false, &native::SplicedFrame::inlined);
    if (first == thawed.frames.end() || !is_call_of(*first, callee)) continue;
    thawed.frames.erase(thawed.frames.begin(), first + 1);
    return thawed;
  }
  return std::nullopt;
}

bool FrozenFrames::append_all(const CodeSnapshot& snapshot, native::SplicedStack& spliced) const {
  return std::ranges::all_of(chunks_, [&](const Chunk& chunk) {
    return walk(chunk, chunk.top, chunk.words.size(), snapshot, spliced);
  });
}

std::span<const std::uint64_t> FrozenFrames::innermost_words(std::size_t count) const {
  if (chunks_.empty()) return {};
  const auto words = std::span(chunks_.front().words).subspan(chunks_.front().top);
  return words.first(std::min(count, words.size()));
}

bool FrozenFrames::append_callers(const CodeSnapshot& snapshot,
                                  native::SplicedStack& spliced) const {
  if (chunks_.empty() || spliced.frames.empty() || spliced.frames.back().function == nullptr)
    return false;
  native::SplicedStack frozen;
  if (!append_all(snapshot, frozen)) return false;
  std::vector<native::SplicedFrame>& callers = frozen.frames;
  if (!is_exact_) {
    // The thread has run on since the sample. It may have thawed more frames, or frozen them again.
    const Function& callee = *spliced.frames.back().function;
    const auto refrozen = std::ranges::find_if(
        callers, [&](const native::SplicedFrame& frame) { return is_call_of(frame, callee); });
    if (const auto thawed = thawed_callers_of(callee, snapshot)) {
      callers.insert(callers.begin(), thawed->frames.begin(), thawed->frames.end());
    } else if (refrozen != callers.end()) {
      callers.erase(callers.begin(), refrozen + 1);
    } else if (!is_still_mounted_) {
      return false;
    }
  }
  spliced.frames.insert(spliced.frames.end(), callers.begin(), callers.end());
  spliced.lacks_script_frames |= frozen.lacks_script_frames;
  return !callers.empty();
}

}  // namespace stackwire::runtimes::hotspot
