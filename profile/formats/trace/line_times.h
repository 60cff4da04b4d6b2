#pragma once

#include "profile/formats/cpuprofile/call_frames.h"
#include "profile/formats/trace/panel_tracks.h"

namespace stackwire {

/// The times that DevTools shows beside the lines of a source file.
///
/// DevTools draws a sample until the next one, but charges its line with the time since the one
/// before, so no list of real samples gets both right. It takes line times from every profile that
/// has `columns`, even one that it does not draw. The real threads therefore have no columns, and
/// the sums go into profiles of their own.
class LineTimes {
 public:
  explicit LineTimes(const Profile& profile) : profile_(profile) {}

  void add(LocationId location, std::int64_t microseconds) {
    if (sums_.empty()) sums_.resize(profile_.locations.size());
    sums_[index_of(location)] += microseconds;
  }

  /// Yields the events. `start` and `end` are the bounds of the trace.
  OutputGenerator events(CallFrames& frames, PanelTracks& tracks, std::int64_t start,
                         std::int64_t end) const;

 private:
  const Profile& profile_;
  /// Microseconds, indexed by location.
  std::vector<std::int64_t> sums_;
};

}  // namespace stackwire
