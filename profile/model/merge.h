#pragma once

#include "profile/model/profile.h"

namespace stackwire {

/// Puts finished profiles on one timeline. Their processes stay apart, even with equal pids.
Profile merge(std::vector<Profile> profiles);

}  // namespace stackwire
