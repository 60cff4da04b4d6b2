#include "server/embed/stack_memo.h"

#include <cstring>

namespace stackwire::embed {
namespace {

constexpr std::size_t kMaxRememberedFrames = std::size_t{4} << 20;

/// A polynomial hash over pairs of frames, several times as fast as std::hash on their bytes. It
/// can be weak: Boost's map mixes the bits again, and `find` compares the frames themselves.
std::uint64_t hash_of_stack(std::span<const InternedFrame> stack) {
  constexpr std::uint64_t kOdd = 0x9E37'79B9'7F4A'7C15;
  std::uint64_t hash = stack.size();
  for (; stack.size() >= 2; stack = stack.subspan(2)) {
    std::uint64_t pair = 0;
    std::memcpy(&pair, stack.data(), sizeof pair);
    hash = hash * kOdd + pair;
  }
  return stack.empty() ? hash : hash * kOdd + index_of(stack.front());
}

}  // namespace

std::optional<StackId> StackMemo::find(std::span<const InternedFrame> stack) const {
  if (stack.empty()) return StackId::idle;
  const auto found = by_hash_.find(hash_of_stack(stack));
  if (found == by_hash_.end()) return std::nullopt;
  const auto [first_frame, depth, id] = found->second;
  const bool is_same = depth == stack.size() &&
                       std::memcmp(&frames_[first_frame], stack.data(), stack.size_bytes()) == 0;
  return is_same ? std::optional(id) : std::nullopt;
}

void StackMemo::remember(std::span<const InternedFrame> stack, StackId id) {
  if (frames_.size() + stack.size() > kMaxRememberedFrames) return;
  const Known known{static_cast<std::uint32_t>(frames_.size()),
                    static_cast<std::uint32_t>(stack.size()), id};
  if (by_hash_.emplace(hash_of_stack(stack), known).second) {
    frames_.insert(frames_.end(), stack.begin(), stack.end());
  }
}

}  // namespace stackwire::embed
