#pragma once

#include "profile/base/output_generator.h"
#include "profile/query/selection.h"

namespace stackwire {

/// A JSON trace in which Perfetto shows time, where it would only count a DevTools trace's samples:
/// a flame chart of slices for each thread, and further tracks for tags, waits and markers.
OutputGenerator write_perfetto(Selection selection);
/// Perfetto's protobuf, with the same slices and tracks, and samples for its flame graph.
OutputGenerator write_pftrace(Selection selection);

}  // namespace stackwire
