#pragma once

#include "profile/model/profile.h"
#include "profile/writers/pieces.h"

namespace stackwire {

/// V8's `.cpuprofile`, which is also the Profiler domain's result. It has one track: a lone thread
/// keeps its times, and the busy time of several lies end to end, each under a node with its name.
Pieces write_cpuprofile(std::shared_ptr<const Profile> profile);

}  // namespace stackwire
