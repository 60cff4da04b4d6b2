#pragma once

#include "profile/formats/trace/layout.h"

namespace stackwire::perfetto {

/// A row of labels that nest strictly, in the order in which they are written.
struct SideTrack {
  struct Label {
    std::string_view name;
    std::int64_t start = 0;
    std::int64_t end = 0;
  };

  /// The thread that it is about, or none for the whole profile.
  std::optional<ThreadIndex> thread;
  std::string name;
  std::vector<Label> labels;
};

/// The tracks of a thread's tags and waits.
std::vector<SideTrack> state_tracks(const Profile& profile, const TraceLayout& layout,
                                    ThreadIndex thread);

/// The tracks of all markers. Markers that overlap without nesting get further rows.
std::vector<SideTrack> marker_tracks(const Profile& profile, const TraceLayout& layout);

}  // namespace stackwire::perfetto
