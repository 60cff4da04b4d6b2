#pragma once

#include "profile/model/profile.h"

namespace stackwire {

/// Decides how long every sample lasts, for all writers and reports alike: until its thread's next
/// sample, but never across a gap in which the thread was not sampled.
///
/// The samples must be in time order. Afterwards every thread has `Pacing::stated`.
void settle_durations(Profile& profile);

}  // namespace stackwire
