#pragma once

#include <vector>

#include "profile/model/profile.h"

namespace stackwire {

/// Groups a profile's stacks by function alone, as a flame chart shows them. Stacks that differ
/// only in lines or addresses are represented by the one with the lowest id.
class FunctionStacks {
 public:
  explicit FunctionStacks(const Profile& profile);

  /// The representative of `stack`.
  StackId operator()(StackId stack) const {
    return merged_.empty() ? stack : merged_[index_of(stack)];
  }
  /// The representative of the caller of `stack`. Its id is lower than that of `stack`.
  [[nodiscard]] StackId caller_of(StackId stack) const { return (*this)(profile_[stack].caller); }

 private:
  const Profile& profile_;
  /// Empty if no function has two locations, as no two stacks can be merged then.
  std::vector<StackId> merged_;
};

}  // namespace stackwire
