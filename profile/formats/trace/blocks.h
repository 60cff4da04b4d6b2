#pragma once

#include "profile/formats/trace/table_reader.h"
#include "profile/formats/trace/table_writer.h"

/// The `thread_blocks` events, which hold sampled allocations. docs/internals/trace-format.md has
/// the layout.
namespace stackwire {

/// The blocks of a thread that a trace of this selection holds.
std::vector<Block> written_blocks(const Selection& selection, ThreadIndex thread);

OutputGenerator block_events(const Selection& selection, const TraceLayout& layout,
                             const TraceTableWriter& tables, ThreadIndex thread);

/// Adds the blocks of one event. `origin` is the trace's `timeOrigin`.
void add_stored_blocks(std::span<const std::int64_t> rows, Duration origin,
                       const TraceTableReader& tables, ThreadIndex thread, ProfileBuilder& builder);

inline constexpr std::size_t kMaxHeapReadings = 1000;

/// Returns the size of each process's sampled heap over time, in at most `kMaxHeapReadings`
/// readings that include its peak. These counters are only drawn: the reader gets the same data
/// from the blocks.
std::vector<Counter> heap_counters(const Selection& selection);

}  // namespace stackwire
