#pragma once

#include <string_view>

#include "profile/base/output_generator.h"
#include "profile/formats/input/input.h"
#include "profile/model/builder.h"
#include "profile/query/selection.h"

namespace stackwire {

/// Trace Event JSON: what Chrome, DevTools, React Native and stackwire itself write.
bool is_trace(Input& input);
void read_trace(Input& input, ProfileBuilder& builder);

/// Repairs an event list that a tracer wrote incrementally, and that has a trailing comma or no
/// closing bracket. `read_trace` calls this first.
void repair_event_list(Input& input, ProfileBuilder& builder);

/// The version of stackwire's additions to the format, which docs/internals/trace-format.md
/// describes.
inline constexpr int kTraceVersion = 3;

/// DevTools spreads a chunk's arrays into call arguments, which overflows at about 200,000.
inline constexpr std::size_t kMaxChunkEntries = 10'000;

/// How many numbers make one row in the flat lists.
inline constexpr std::size_t kNumbersInLocation = 7, kNumbersInStack = 2, kNumbersInSample = 7;

/// The keys of a chunk that hold a tag for each sample, and the label that each stands for.
inline constexpr std::array<std::pair<std::string_view, std::string_view>, 3> kChunkTagKeys = {
    {{"vmTags", kVmTagKey}, {"userTags", kUserTagKey}, {"fibers", kFiberKey}}};

/// The category of events that are only there for a viewer, and are not read back as work: the
/// slices of tags, waits and markers in a `perfetto` trace, and DevTools' drawn threads.
inline constexpr std::string_view kSideTrackCategory = "stackwire.track";

/// The category of stackwire's counter events. Each has one argument, which is named after its
/// unit.
inline constexpr std::string_view kCounterCategory = "stackwire.counter";

/// Which of the events that exist only for viewers a trace includes.
enum class Drawing : std::uint8_t {
  all,
  without_warnings,  ///< The warnings and losses are not shown as bars above the chart.
  least,             ///< There are no warning bars, wait tracks or task tracks, as for a journal.
};

/// The trace that DevTools' Performance panel draws and Perfetto imports. Each piece is a batch of
/// whole events with commas between them, small enough for one `Tracing.dataCollected`.
OutputGenerator devtools_event_batches(Selection selection, Drawing drawing = Drawing::all);

/// Writes the events of `devtools_event_batches` as a file: `{"traceEvents":[...]}`.
OutputGenerator write_devtools_trace(Selection selection);

}  // namespace stackwire
