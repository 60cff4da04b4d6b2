#include "profile/model/heap_history.h"

#include <algorithm>
#include <array>
#include <bit>

namespace stackwire {
namespace {

/// A file can hold any numbers, so sums saturate instead of overflowing.
std::int64_t bounded_sum(std::int64_t a, std::int64_t b) {
  return std::clamp(a + b, -kMaxTotal, kMaxTotal);
}

std::size_t count_released(const ProfileData& profile) {
  std::size_t count = 0;
  for (const Thread& thread : profile.threads)
    count += thread.blocks.size() - std::ranges::count(thread.blocks, kStillHeld, &Block::released);
  return count;
}

Timestamp peak_time(const ProfileData& profile, BlockKind kind) {
  std::vector<Block> blocks;
  for (const Thread& thread : profile.threads) {
    std::ranges::copy_if(thread.blocks, std::back_inserter(blocks),
                         [&](const Block& block) { return block.kind == kind && block.bytes > 0; });
  }
  const Timestamp start = profile.bounds ? profile.bounds->start : Timestamp(-kMaxTime);
  return highest_step(heap_steps(blocks, start)).time;
}

}  // namespace

std::vector<HeapStep> heap_steps(std::span<const Block> blocks, Timestamp start) {
  std::vector<HeapStep> changes;
  for (const Block& block : blocks) {
    changes.push_back({std::max(block.allocated, start), block.bytes});
    if (block.released != kStillHeld)
      changes.push_back({std::max(block.released, start), -block.bytes});
  }
  std::ranges::sort(changes, {}, &HeapStep::time);
  std::vector<HeapStep> steps;
  for (const auto& [time, change] : changes) {
    if (steps.empty() || steps.back().time != time)
      steps.push_back({time, steps.empty() ? 0 : steps.back().bytes});
    steps.back().bytes = bounded_sum(steps.back().bytes, change);
  }
  return steps;
}

HeapStep highest_step(std::span<const HeapStep> steps) {
  return steps.empty() ? HeapStep{} : *std::ranges::max_element(steps, {}, &HeapStep::bytes);
}

void join_blocks(ProfileData& profile) {
  for (Thread& thread : profile.threads) {
    std::ranges::sort(thread.blocks, {}, &Block::key);
    std::vector<Block> joined;
    for (const Block& block : thread.blocks) {
      if (joined.empty() || joined.back().key() != block.key()) {
        joined.push_back(block);
        continue;
      }
      Block& sum = joined.back();
      sum.bytes = bounded_sum(sum.bytes, block.bytes);
      sum.samples = bounded_sum(sum.samples, block.samples);
      sum.variance = bounded_sum(sum.variance, block.variance);
    }
    std::erase_if(joined, [](const Block& block) { return block.bytes == 0; });
    thread.blocks = std::move(joined);
  }
}

void coarsen_blocks(ProfileData& profile, std::size_t most) {
  join_blocks(profile);
  if (count_released(profile) <= most) return;
  std::optional<TimeRange> span;
  for (const Thread& thread : profile.threads) {
    for (const Block& block : thread.blocks) {
      if (block.released != kStillHeld) widen(span, {block.released, block.released});
    }
  }
  if (!span) return;
  // Times move forward to the next point of a grid, which leaves the heap exact at each point. The
  // peaks and the last release are points too.
  const std::array exact_times = {peak_time(profile, BlockKind::heap),
                                  peak_time(profile, BlockKind::mapping), span->end};
  constexpr int kFewestPoints = 16;
  // With steps that are powers of two, a time that has moved once stays on every finer grid.
  Duration step(std::bit_ceil<std::uint64_t>(span->length().count() / 16384 + 1));
  const auto rounded = [&](Timestamp time) {
    if (profile.bounds && time < profile.bounds->start) return time;
    Timestamp next(Duration((time.time_since_epoch().count() + step.count() - 1) & -step.count()));
    for (const Timestamp exact : exact_times) {
      if (time <= exact) next = std::min(next, exact);
    }
    return next;
  };
  do {
    for (Thread& thread : profile.threads) {
      for (Block& block : thread.blocks) {
        if (block.released == kStillHeld) continue;
        block.allocated = rounded(block.allocated);
        block.released = rounded(block.released);
      }
    }
    join_blocks(profile);
    step *= 2;
  } while (count_released(profile) > most && step < span->length() / kFewestPoints);
}

}  // namespace stackwire
