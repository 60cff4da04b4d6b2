#pragma once

#include "profile/base/output_generator.h"
#include "profile/formats/cpuprofile/call_tree.h"
#include "profile/formats/trace/panel_tracks.h"
#include "profile/formats/trace/table_writer.h"

namespace stackwire {

/// The events that hold every wait of a thread, to be read back. Viewers ignore them.
OutputGenerator wait_events(const Selection& selection, const TraceLayout& layout,
                            const TraceTableWriter& tables, ThreadIndex thread);

/// A bar across the whole chart for each of its warnings and losses, a piece each.
OutputGenerator warning_events(const TimeChart& chart, const TraceLayout& layout);

/// The events of the tracks of markers and labels, a piece each. They clear `tree`.
OutputGenerator custom_track_events(TimeChart& chart, const TraceLayout& layout,
                                    PanelTracks& tracks, CallTree& tree);

/// A counter event of the Trace Event format for each reading, a piece each.
OutputGenerator counter_events(const Selection& selection, const TraceLayout& layout);

}  // namespace stackwire
