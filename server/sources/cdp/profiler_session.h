#pragma once

#include "server/sources/cdp/targets.h"
#include "server/sources/remote/attachment.h"

namespace stackwire::remote {

/// Samples Node.js or Deno with every worker, or Hermes, through the Profiler domain.
std::unique_ptr<Attachment> profiler_session(std::unique_ptr<Connection> connection,
                                             const CdpTarget& target, Harvest& harvest);

}  // namespace stackwire::remote
