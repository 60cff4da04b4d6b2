#pragma once

#include <span>

#include "profile/model/profile.h"

namespace stackwire {

/// The bytes that are held from `time` until the next step.
struct HeapStep {
  Timestamp time;
  std::int64_t bytes = 0;
};

/// The size of the heap over time, in time order. What happened before `start` counts at `start`.
std::vector<HeapStep> heap_steps(std::span<const Block> blocks, Timestamp start);

/// The step with the most bytes, or the earliest of several.
HeapStep highest_step(std::span<const HeapStep> steps);

/// Adds up the blocks of each thread that have equal keys, and puts them in time order.
void join_blocks(ProfileData& profile);

/// Lowers the time resolution of released blocks until about `most` of them are left, so that a
/// recording does not grow with its length. Totals and the heap at its peak stay exact.
void coarsen_blocks(ProfileData& profile, std::size_t most);

}  // namespace stackwire
