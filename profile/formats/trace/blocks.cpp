#include "profile/formats/trace/blocks.h"

#include <map>

#include "profile/formats/trace/events.h"

namespace stackwire {
namespace {

constexpr std::size_t kNumbersInBlock = 8;
constexpr std::int64_t kMappingFlag = 1;
constexpr std::int64_t kLeakedFlag = 2;
constexpr std::int64_t kHeldFlag = 4;

/// Keeps the highest and the last step of each time interval. Viewers draw a reading until the next
/// one, so the last step gives the right level while nothing changes.
std::vector<Counter::Reading> downsampled(std::span<const HeapStep> steps, TimeRange bounds) {
  const Duration stretch = bounds.length() / (kMaxHeapReadings / 2 - 2) + Duration(1);
  std::vector<Counter::Reading> readings;
  if (steps.front().time > bounds.start) readings.push_back({bounds.start, 0});
  while (!steps.empty()) {
    const auto end =
        std::ranges::lower_bound(steps, steps.front().time + stretch, {}, &HeapStep::time);
    const std::span<const HeapStep> part(steps.begin(), end);
    const HeapStep highest = highest_step(part);
    readings.push_back({highest.time, highest.bytes});
    if (highest.time != part.back().time) readings.push_back({part.back().time, part.back().bytes});
    steps = steps.subspan(part.size());
  }
  if (readings.back().time < bounds.end) readings.push_back({bounds.end, readings.back().value});
  return readings;
}

}  // namespace

std::vector<Counter> heap_counters(const Selection& selection) {
  std::map<ProcessIndex, std::vector<ThreadIndex>> threads_of_process;
  for (const ThreadIndex thread : selection.threads())
    threads_of_process[selection.profile()[thread].process].push_back(thread);
  std::vector<Counter> counters;
  for (const auto& [process, threads] : threads_of_process) {
    const std::vector<HeapStep> steps = selection.heap_over_time(BlockKind::heap, threads);
    if (!steps.empty())
      counters.push_back(
          {process, "live heap", Unit::bytes, downsampled(steps, selection.bounds())});
  }
  return counters;
}

std::vector<Block> written_blocks(const Selection& selection, ThreadIndex thread) {
  const bool has_metric = std::ranges::any_of(selection.kept_metrics(), [&](MetricId metric) {
    return selection.is_given_by_blocks(thread, metric);
  });
  return has_metric ? selection.blocks(thread) : std::vector<Block>();
}

OutputGenerator block_events(const Selection& selection, const TraceLayout& layout,
                             const TraceTableWriter& tables, ThreadIndex thread) {
  constexpr std::size_t kBlocksInAnEvent = 4000;
  const TraceLayout::Track& track = layout.track(thread);
  const std::vector<Block> all = written_blocks(selection, thread);
  for (std::size_t first = 0; first < all.size(); first += kBlocksInAnEvent) {
    std::vector<std::int64_t> rows;
    std::int64_t time = 0;
    for (std::size_t i = first; i < std::min(first + kBlocksInAnEvent, all.size()); ++i) {
      const Block& block = all[i];
      const bool is_held = block.released == kStillHeld;
      const std::int64_t start = layout.time(block.allocated);
      const std::array<std::int64_t, kNumbersInBlock> row = {
          start - std::exchange(time, start),
          is_held ? 0 : layout.time(block.released) - start,
          tables.stack_number(block.stack),
          tables.label_set_number(block.labels),
          (block.kind == BlockKind::mapping ? kMappingFlag : 0) |
              (block.is_leaked ? kLeakedFlag : 0) | (is_held ? kHeldFlag : 0),
          block.bytes,
          block.samples,
          block.variance};
      rows.insert(rows.end(), row.begin(), row.end());
    }
    JsonWriter out =
        open_trace_event({.name = "thread_blocks", .pid = track.pid, .tid = track.tid});
    co_yield out.key("stackwire").numbers(rows).finish();
  }
}

void add_stored_blocks(std::span<const std::int64_t> rows, Duration origin,
                       const TraceTableReader& tables, ThreadIndex thread,
                       ProfileBuilder& builder) {
  Duration start{};
  for (; rows.size() >= kNumbersInBlock; rows = rows.subspan(kNumbersInBlock)) {
    start = std::clamp(start + stored_length(rows[0]), -kMaxTime, kMaxTime);
    const std::optional<StackId> stack = tables.stack(rows[2]);
    if (!stack) {
      builder.lose(loss::kUnknownNode);
      continue;
    }
    const Timestamp allocated(start + origin);
    const std::int64_t flags = rows[4];
    builder.add_block(
        thread,
        {.allocated = allocated,
         .released = (flags & kHeldFlag) != 0 ? kStillHeld : allocated + stored_length(rows[1]),
         .stack = *stack,
         .labels = tables.label_set(rows[3]).value_or(LabelSetId::none),
         .kind = (flags & kMappingFlag) != 0 ? BlockKind::mapping : BlockKind::heap,
         .is_leaked = (flags & kLeakedFlag) != 0,
         .bytes = rows[5],
         .samples = rows[6],
         .variance = rows[7]});
  }
}

}  // namespace stackwire
