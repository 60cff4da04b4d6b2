#pragma once

#include <string_view>

#include "profile/base/output_generator.h"
#include "profile/formats/reading/input.h"
#include "profile/model/builder.h"
#include "profile/model/profile.h"

namespace stackwire {

/// Trace Event JSON: what Chrome, DevTools, React Native and stackwire itself write.
bool is_trace(Input& input);
void read_trace(Input& input, ProfileBuilder& builder);

/// The version of what stackwire adds to a trace so that it reads back whole: docs/trace-format.md.
inline constexpr int kTraceVersion = 1;

/// The category of the slices in a `perfetto` trace that are tags, waits or markers, and not work.
inline constexpr std::string_view kSideTrackCategory = "stackwire.track";

/// The trace that DevTools' Performance panel draws and Perfetto imports. Each piece is a batch of
/// whole events with commas between them, small enough for one `Tracing.dataCollected`.
OutputGenerator devtools_event_batches(std::shared_ptr<const Profile> profile);

/// The same events as a file: `{"traceEvents":[...]}`.
OutputGenerator write_devtools_trace(std::shared_ptr<const Profile> profile);

}  // namespace stackwire
