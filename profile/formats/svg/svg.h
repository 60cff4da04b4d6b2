#pragma once

#include "profile/base/output_generator.h"
#include "profile/query/selection.h"

namespace stackwire {

/// A flame graph of all the selected threads as one picture, to be pasted into a ticket.
///
/// It has no script and names no other file, because issue trackers remove both. A bar's name and
/// cost are in its `title`, which browsers show as a tooltip. Calls that are narrower than a pixel
/// are left out.
///
/// The root is at the top, as in DevTools. The profile's warnings are written under the graph.
OutputGenerator write_svg(Selection selection);

}  // namespace stackwire
