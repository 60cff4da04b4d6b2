#pragma once

#include "profile/formats/cpuprofile/call_tree.h"
#include "profile/formats/trace/panel_tracks.h"

namespace stackwire {

/// Yields a drawn thread for each thread that waited. A wait is drawn as its stack, plus a leaf
/// that gives the cause as the report does. It clears `tree`.
OutputGenerator wait_track_events(const TimeChart& chart, const TraceLayout& layout,
                                  const PanelTracks& tracks, CallTree& tree);

/// Yields a drawn thread for each of the busiest tasks. It clears `tree`.
OutputGenerator task_track_events(const TimeChart& chart, const TraceLayout& layout,
                                  PanelTracks& tracks, CallTree& tree);

/// Yields an event for each stall of an event loop, which DevTools flags as a long task.
OutputGenerator long_task_events(const TimeChart& chart, const TraceLayout& layout);

}  // namespace stackwire
