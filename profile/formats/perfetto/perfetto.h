#pragma once

#include "profile/base/output_generator.h"
#include "profile/query/selection.h"

namespace stackwire {

/// Writes a JSON trace for Perfetto, with a flame chart of slices for each thread, and further
/// tracks for tags, waits and markers. Perfetto shows durations for slices, but only counts the
/// samples of a DevTools trace.
OutputGenerator write_perfetto(Selection selection);
/// Writes Perfetto's protobuf format, with the slices and tracks of `write_perfetto`, and samples
/// for Perfetto's flame graph.
OutputGenerator write_pftrace(Selection selection);

}  // namespace stackwire
