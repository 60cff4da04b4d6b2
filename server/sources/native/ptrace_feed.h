#pragma once

#include "server/sources/native/feed.h"

namespace stackwire::native {

/// Samples by stopping each thread for a moment, for where perf events are refused. A sample
/// weighs the CPU time that its thread really used since the last one, or with `wall`, all the
/// time. Throws `Error`.
std::unique_ptr<Feed> start_ptrace_feed(const FeedOptions& options);

}  // namespace stackwire::native
