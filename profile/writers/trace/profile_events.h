#pragma once

#include "profile/writers/call_frames.h"
#include "profile/writers/pieces.h"
#include "profile/writers/trace/layout.h"

namespace stackwire {

/// One thread's `Profile` event and its `ProfileChunk` events, a piece each.
Pieces profile_events(const Profile& profile, const TraceLayout& layout, CallFrames& frames,
                      ThreadIndex thread);

}  // namespace stackwire
