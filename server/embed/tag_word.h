#pragma once

#include <stackwire/samples.h>

namespace stackwire::embed {

/// A thread's fiber and tags in one word, so that they are read and changed at once.
using TagWord = std::uint64_t;

/// The bits of a `TagWord` that hold the fiber, the user tag or the VM tag.
struct TagField {
  int shift;
  int bits;

  [[nodiscard]] constexpr std::uint64_t largest() const { return (TagWord{1} << bits) - 1; }
  [[nodiscard]] constexpr TagWord mask() const { return largest() << shift; }
  [[nodiscard]] constexpr TagWord pack(auto value) const {
    return static_cast<TagWord>(value) << shift & mask();
  }
  [[nodiscard]] constexpr std::uint64_t unpack(TagWord word) const {
    return word >> shift & largest();
  }
};

inline constexpr TagField kFiberField{0, 48};
inline constexpr TagField kUserTagField{48, 9};
inline constexpr TagField kVmTagField{57, 7};

/// A point that has the word's fiber and tags.
inline SamplePoint point_with(TagWord word) {
  return {.vm_tag = static_cast<VmTag>(kVmTagField.unpack(word)),
          .user_tag = static_cast<UserTag>(kUserTagField.unpack(word)),
          .fiber_id = kFiberField.unpack(word)};
}

}  // namespace stackwire::embed
