#pragma once

#include "profile/formats/cpuprofile/call_tree.h"
#include "profile/formats/trace/panel_tracks.h"

namespace stackwire {

/// The events of a drawn thread for each thread that waited, a piece each. A wait is its stack with
/// a leaf that gives the reason, as in a row of the report. They clear `tree`.
OutputGenerator wait_track_events(const TimeChart& chart, const TraceLayout& layout,
                                  const PanelTracks& tracks, CallTree& tree);

/// The events of a drawn thread for each of the busiest tasks, a piece each. They clear `tree`.
OutputGenerator task_track_events(const TimeChart& chart, const TraceLayout& layout,
                                  PanelTracks& tracks, CallTree& tree);

/// An event for each stall of an event loop, which DevTools flags as a long task.
OutputGenerator long_task_events(const TimeChart& chart, const TraceLayout& layout);

}  // namespace stackwire
