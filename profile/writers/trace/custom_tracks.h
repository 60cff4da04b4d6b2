#pragma once

#include "profile/writers/pieces.h"
#include "profile/writers/trace/layout.h"

namespace stackwire {

/// The events of DevTools' custom tracks, a piece each: warnings, markers, tags and waits.
Pieces custom_track_events(const Profile& profile, const TraceLayout& layout);

}  // namespace stackwire
