#pragma once

#include "profile/model/profile.h"

/// The steps of `ProfileBuilder::finish`, in their order.
namespace stackwire {

/// Puts samples, waits and counters in time order, and joins a wait that came in two parts.
void settle_order(Batch& profile);

/// Decides how long every sample of a time is drawn, for all writers alike: until its thread's next
/// sample, but never across a gap in which the thread was not sampled. Afterwards every thread has
/// `Pacing::stated`.
void settle_durations(Batch& profile);

/// Widens the bounds to hold every sample and wait, and cuts the markers to them.
void settle_bounds(Batch& profile);

}  // namespace stackwire
