#pragma once

#include "server/system/descriptor.h"

namespace stackwire::native::tracer {

/// Serves the stop requests of one channel, on a thread that does nothing else. Returns when the
/// sampler has closed the channel or a traced thread has been killed, and never leaves one stopped.
void serve_channel(const Descriptor& channel);

}  // namespace stackwire::native::tracer
