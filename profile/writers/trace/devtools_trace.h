#pragma once

#include "profile/model/profile.h"
#include "profile/writers/pieces.h"

namespace stackwire {

/// The trace that DevTools' Performance panel draws and Perfetto imports. Each piece is a batch of
/// whole events with commas between them, small enough for one `Tracing.dataCollected`.
Pieces devtools_event_batches(std::shared_ptr<const Profile> profile);

/// The same events as a file: `{"traceEvents":[...]}`.
Pieces write_devtools_trace(std::shared_ptr<const Profile> profile);

}  // namespace stackwire
