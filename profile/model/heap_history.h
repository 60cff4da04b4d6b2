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

/// The first of the largest steps.
HeapStep highest_step(std::span<const HeapStep> steps);

/// Adds up the blocks of each thread that have equal keys, and puts them in time order.
void join_blocks(ProfileData& profile);

/// Makes the times of released blocks coarser until about `most` of them are left, so that a
/// recording does not grow with its length. Totals stay exact, and so does the heap at its peak.
void coarsen_blocks(ProfileData& profile, std::size_t most);

}  // namespace stackwire
