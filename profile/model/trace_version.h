#pragma once

#include <string_view>

namespace stackwire {

/// The version of what stackwire adds to a trace so that it reads back whole: docs/trace-format.md.
inline constexpr int kTraceVersion = 1;

/// The category of the slices in a `perfetto` trace that are tags, waits or markers, and not work.
inline constexpr std::string_view kSideTrackCategory = "stackwire.track";

}  // namespace stackwire
