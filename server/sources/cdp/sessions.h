#pragma once

#include "server/sources/cdp/targets.h"
#include "server/sources/remote/attachment.h"

namespace stackwire::remote {

/// Samples Node.js or Deno with every worker, or Hermes, through the Profiler domain.
std::unique_ptr<Attachment> profiler_session(std::unique_ptr<ClientSocket> connection,
                                             const CdpTarget& target, PendingSamples& pending);

/// Samples Chromium or React Native through the Tracing domain. Its `start` throws `Refused` if the
/// target will not trace. No other domain is used: React Native refuses to with Debugger enabled.
std::unique_ptr<Attachment> tracing_session(std::unique_ptr<ClientSocket> connection,
                                            const CdpTarget& target, PendingSamples& pending);

}  // namespace stackwire::remote
