#pragma once

#include <vector>

#include "profile/model/profile.h"

namespace stackwire {

/// The profile with the frames of some functions taken out of its stacks. No cost is lost: a stack
/// with nothing else in it gets one frame named `placeholder`. `is_hidden` goes by `FunctionId`.
Profile without_frames(Profile profile, const std::vector<bool>& is_hidden,
                       const std::string& placeholder);

}  // namespace stackwire
