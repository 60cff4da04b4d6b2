#pragma once

#include "profile/model/profile.h"

namespace stackwire {

/// Only this many fibers, the busiest, get a track. The samples of the rest stay on their threads.
inline constexpr std::size_t kMaxFiberTracks = 1000;

/// Moves the samples of each fiber, from whichever threads ran it, to a thread of its own.
Profile by_fiber(Profile profile);

}  // namespace stackwire
