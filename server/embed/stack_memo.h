#pragma once

#include <stackwire/samples.h>

#include <boost/unordered/unordered_flat_map.hpp>
#include <optional>
#include <vector>

#include "profile/model/samples.h"

namespace stackwire::embed {

/// A cache from a complete stack of interned frames to its id, which saves a lookup per frame. It
/// stops growing when it is full.
class StackMemo {
 public:
  [[nodiscard]] std::optional<StackId> find(std::span<const InternedFrame> stack) const;
  void remember(std::span<const InternedFrame> stack, StackId id);

 private:
  struct Known {
    std::uint32_t first_frame;
    std::uint32_t depth;
    StackId id;
  };

  boost::unordered_flat_map<std::uint64_t, Known> by_hash_;
  std::vector<InternedFrame> frames_;
};

}  // namespace stackwire::embed
