#pragma once

#include <string_view>

#include "profile/base/output_generator.h"
#include "profile/formats/reading/input.h"
#include "profile/model/builder.h"
#include "profile/query/selection.h"

namespace stackwire {

/// Trace Event JSON: what Chrome, DevTools, React Native and stackwire itself write.
bool is_trace(Input& input);
void read_trace(Input& input, ProfileBuilder& builder);

/// Makes JSON of a list of events that a tracer wrote one by one: with a comma after the last, or
/// without its end. `read_trace` does this first.
void mend_event_list(Input& input, ProfileBuilder& builder);

/// The version of what stackwire adds to a trace so that it reads back whole: docs/trace-format.md.
inline constexpr int kTraceVersion = 2;

/// How many numbers make one row in the flat lists of version 2.
inline constexpr std::size_t kNumbersInLocation = 7, kNumbersInStack = 2, kNumbersInSample = 7;

/// The keys of a chunk that hold a tag for each sample, and the label that each stands for.
inline constexpr std::array<std::pair<std::string_view, std::string_view>, 3> kChunkTagKeys = {
    {{"vmTags", kVmTagKey}, {"userTags", kUserTagKey}, {"fibers", kFiberKey}}};

/// The category of the slices in a `perfetto` trace that are tags, waits or markers, and not work.
inline constexpr std::string_view kSideTrackCategory = "stackwire.track";

/// The category of stackwire's counter events. Each has one argument, which is named after its
/// unit.
inline constexpr std::string_view kCounterCategory = "stackwire.counter";

/// The trace that DevTools' Performance panel draws and Perfetto imports. Each piece is a batch of
/// whole events with commas between them, small enough for one `Tracing.dataCollected`.
OutputGenerator devtools_event_batches(Selection selection);

/// The same events as a file: `{"traceEvents":[...]}`.
OutputGenerator write_devtools_trace(Selection selection);

}  // namespace stackwire
