#pragma once

#include <vector>

#include "profile/model/diagnostic.h"
#include "profile/model/profile.h"

namespace stackwire {

/// Finds the threads that a native sampler and a runtime's own profiler sampled at the same time.
/// Where both measured the same metric, the samples of one move to that metric's duplicate, so no
/// sum can count them twice and timelines still show both. The native samples stay, unless only the
/// runtime's have script frames. This also sets `prefers_wall_time`.
///
/// `ProfileBuilder::finish` calls it, so it covers `merge`, journals and stored traces alike. A
/// second call changes nothing. Returns a warning for each process whose samples moved.
std::vector<Diagnostic> count_threads_once(Batch& merged);

}  // namespace stackwire
