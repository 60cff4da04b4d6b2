#pragma once

#include "profile/base/output_generator.h"
#include "profile/formats/trace/layout.h"

namespace stackwire {

/// The events that hold every wait of a thread, to be read back. Viewers ignore them.
OutputGenerator wait_events(const Profile& profile, const TraceLayout& layout, ThreadIndex thread);

/// Waits of one kind that follow closely, drawn as one bar of their total length.
struct WaitBar {
  Wait wait;
  std::size_t count = 0;
};

/// Within how long a stretch waits are joined, so that a profile has some 20,000 bars at most. A
/// busy server switches threads 100,000 times a second. Zero if there are few enough.
Duration wait_resolution(const Profile& profile);
std::vector<WaitBar> wait_bars(const std::vector<Wait>& waits, Duration resolution);

/// The events of DevTools' custom tracks, a piece each: warnings, markers, tags and waits.
OutputGenerator custom_track_events(const Profile& profile, const TraceLayout& layout);

}  // namespace stackwire
