#pragma once

#include "profile/base/output_generator.h"
#include "profile/formats/cpuprofile/call_tree.h"
#include "profile/formats/trace/panel_tracks.h"
#include "profile/formats/trace/table_writer.h"

namespace stackwire {

/// Yields the events that store every wait of a thread for the reader. Viewers ignore them.
OutputGenerator wait_events(const Selection& selection, const TraceLayout& layout,
                            const TraceTableWriter& tables, ThreadIndex thread);

/// Yields a bar across the whole chart for each warning and loss.
OutputGenerator warning_events(const TimeChart& chart, const TraceLayout& layout);

/// Yields the events of the marker and label tracks. It clears `tree`.
OutputGenerator custom_track_events(TimeChart& chart, const TraceLayout& layout,
                                    PanelTracks& tracks, CallTree& tree);

/// Yields a Trace Event counter event for each reading.
OutputGenerator counter_events(const Selection& selection, const TraceLayout& layout);

}  // namespace stackwire
