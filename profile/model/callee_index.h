#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <vector>

#include "profile/model/samples.h"

namespace stackwire {

/// Finds the stack that extends a caller by one frame, while a tree of stacks is built.
///
/// Most stacks have a single callee, which was added right after them. That one is kept in an
/// array, where finding it misses no cache, and only the others go into a hash table.
class CalleeIndex {
 public:
  /// Returns the slot for the stack in which `caller` calls `frame`. A new slot holds
  /// `StackId::idle`, and must then be filled in. `frame_of` gives the innermost frame of an
  /// existing stack.
  template <class FrameId>
  StackId& find(StackId caller, FrameId frame, const auto& frame_of) {
    if (first_.size() <= index_of(caller)) first_.resize(index_of(caller) + kGrowth);
    StackId& first = first_[index_of(caller)];
    if (first == StackId::idle || frame_of(first) == frame) return first;
    return others_[{caller, static_cast<std::uint32_t>(frame)}];
  }

 private:
  static constexpr std::size_t kGrowth = 64;

  std::vector<StackId> first_;
  boost::unordered_flat_map<std::pair<StackId, std::uint32_t>, StackId> others_;
};

}  // namespace stackwire
