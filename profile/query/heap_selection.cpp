/// The part of `Selection` that computes the memory metrics from blocks.
#include "profile/query/selection.h"

namespace stackwire {

std::vector<Block> Selection::blocks(ThreadIndex thread) const {
  std::vector<Block> inside;
  for (const Block& block : profile()[thread].blocks) {
    const std::optional<Block> part = window_ ? clip(block, *window_) : block;
    if (part && passes(Sample{.stack = block.stack, .labels = block.labels}))
      inside.push_back(*part);
  }
  return inside;
}

std::vector<HeapStep> Selection::heap_over_time(BlockKind kind,
                                                std::span<const ThreadIndex> threads) const {
  std::vector<Block> all;
  for (const ThreadIndex thread : threads) {
    std::ranges::copy_if(blocks(thread), std::back_inserter(all),
                         [&](const Block& block) { return block.kind == kind && block.bytes > 0; });
  }
  return heap_steps(all, bounds_.start);
}

HeapStep Selection::heap_peak(BlockKind kind) const {
  std::optional<HeapStep>& peak = peaks_.at(index_of(kind));
  if (!peak) peak = highest_step(heap_over_time(kind, threads_));
  return *peak;
}

std::vector<Block> Selection::blocks_of_metric(ThreadIndex thread, MetricId metric) const {
  const std::string& name = profile()[metric].name;
  const auto counts = [&](const Block& block) {
    // A block that is negative cancels one from before the recording.
    if (block.bytes <= 0) return false;
    if (block.kind == BlockKind::mapping)
      return name == kMappedSpaceMetric && block.is_held_at(heap_peak(BlockKind::mapping).time);
    if (name == kPeakSpaceMetric) return block.is_held_at(heap_peak().time);
    if (block.allocated < bounds_.start) return false;
    return name == kAllocSpaceMetric ||
           (name == kInuseSpaceMetric && (block.released == kStillHeld || block.is_leaked));
  };
  std::vector<Block> counted = blocks(thread);
  std::erase_if(counted, std::not_fn(counts));
  return counted;
}

}  // namespace stackwire
