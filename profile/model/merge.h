#pragma once

#include "profile/model/profile.h"

namespace stackwire {

/// Whether the times of all the profiles can be compared as they are.
bool share_clock(const std::vector<Profile>& profiles);

/// Merges finished profiles onto one timeline. Profiles that share a clock keep their offsets, and
/// the others are aligned at their starts, with a warning. Processes with equal pids stay separate,
/// unless the profiles hold different threads of one process. A thread that two profiles sampled is
/// counted once: see `count_threads_once`.
Profile merge(std::vector<Profile> profiles);

}  // namespace stackwire
