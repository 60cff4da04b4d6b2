#pragma once

#include "profile/model/profile.h"

/// The steps of `ProfileBuilder::finish`, in their order.
namespace stackwire {

/// Puts samples, waits and counters in time order, and joins a wait that came in two parts.
void settle_order(Batch& profile);

/// Sets the duration of every time sample, so that all writers agree. A sample lasts until its
/// thread's next sample, but never across a gap in which the thread was not sampled. Afterwards
/// every thread has `Pacing::stated`.
void settle_durations(Batch& profile);

/// Widens the bounds to hold every sample and wait, and cuts the markers to them.
void settle_bounds(Batch& profile);

}  // namespace stackwire
