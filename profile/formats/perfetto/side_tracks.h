#pragma once

#include "profile/formats/trace/layout.h"

namespace stackwire::perfetto {

/// A row of bars that nest strictly, in the order in which they are written.
struct SideTrack {
  struct Bar {
    std::string name;
    std::int64_t start = 0;
    std::int64_t end = 0;
    /// For a wait, the thread that ended it.
    std::optional<ThreadIndex> ended_by;
  };

  /// The thread that the track belongs to, or `nullopt` for the whole profile.
  std::optional<ThreadIndex> thread;
  std::string name;
  std::vector<Bar> bars;
};

/// The tracks of a thread's labels, waits and stalls.
std::vector<SideTrack> state_tracks(TimeChart& chart, const TraceLayout& layout,
                                    ThreadIndex thread);

/// A track for each of the busiest tasks.
std::vector<SideTrack> task_side_tracks(const TimeChart& chart, const TraceLayout& layout);

/// The tracks of all markers. Markers that overlap without nesting get further rows.
std::vector<SideTrack> marker_tracks(const Selection& selection, const TraceLayout& layout);

}  // namespace stackwire::perfetto
