#pragma once

#include "profile/writers/call_tree.h"
#include "profile/writers/pieces.h"
#include "profile/writers/trace/layout.h"

namespace stackwire {

/// One thread's `Profile` event and its `ProfileChunk` events, a piece each. They clear `tree`.
Pieces profile_events(const Profile& profile, const TraceLayout& layout, CallTree& tree,
                      ThreadIndex thread);

}  // namespace stackwire
