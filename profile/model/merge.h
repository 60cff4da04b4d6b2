#pragma once

#include "profile/model/profile.h"

namespace stackwire {

/// Whether the times of all the profiles can be compared as they are.
bool share_clock(const std::vector<Profile>& profiles);

/// Puts finished profiles on one timeline. Those that share a clock keep their distance, and the
/// rest start together, with a warning. Processes with equal pids stay apart, unless the profiles
/// hold different threads of one process. A thread that two of them sampled is counted once: see
/// `count_threads_once`.
Profile merge(std::vector<Profile> profiles);

}  // namespace stackwire
