#pragma once

#include "server/sources/cdp/targets.h"
#include "server/sources/remote/attachment.h"

namespace stackwire::remote {

/// Samples Chromium or React Native through the Tracing domain. Its `start` throws `Refused` if the
/// target will not trace. No other domain is used: React Native refuses to with Debugger enabled.
std::unique_ptr<Attachment> tracing_session(std::unique_ptr<Connection> connection,
                                            const CdpTarget& target, Harvest& harvest);

}  // namespace stackwire::remote
