#pragma once

#include "profile/native/unwind/unwinder.h"

namespace stackwire::native {

/// A sample copies only the top of the stack, so a deep stack loses its outer frames. This class
/// keeps one thread's recent complete stacks, and repairs a truncated one from them.
class StackRepair {
 public:
  void remember(const std::vector<WalkedFrame>& whole);

  /// Appends the callers of the outermost frame, if a recent stack had a frame at the same address
  /// and stack pointer, and no other such stack disagrees on them.
  bool repair(std::vector<WalkedFrame>& cut) const;
  [[nodiscard]] bool empty() const { return recent_.empty(); }

 private:
  std::vector<std::vector<WalkedFrame>> recent_;
  std::size_t oldest_ = 0;
};

}  // namespace stackwire::native
