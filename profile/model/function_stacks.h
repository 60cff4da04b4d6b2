#pragma once

#include <vector>

#include "profile/model/profile.h"

namespace stackwire {

/// The stacks of a profile as a flame chart sees them: by function alone. Stacks that differ only
/// in lines or addresses are one, and the one with the lowest id stands for them all.
class FunctionStacks {
 public:
  explicit FunctionStacks(const Profile& profile);

  /// The stack that stands for `stack`.
  StackId operator()(StackId stack) const {
    return merged_.empty() ? stack : merged_[index_of(stack)];
  }
  /// The stack that stands for the caller of `stack`. Its id is below that of `stack`.
  [[nodiscard]] StackId caller_of(StackId stack) const { return (*this)(profile_[stack].caller); }

 private:
  const Profile& profile_;
  /// Empty if no function has two locations, as no two stacks can be merged then.
  std::vector<StackId> merged_;
};

}  // namespace stackwire
