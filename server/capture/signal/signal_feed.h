#pragma once

#include "server/capture/feed/feed.h"

namespace stackwire::native {

/// Samples the threads of this process with a CPU-time timer each, which sends SIGPROF. It has no
/// thread of its own: `take` must be called every few milliseconds.
///
/// A sample stands for the CPU time before its signal, so its record is dated back by its period.
/// Throws `Error` if SIGPROF is in use.
std::unique_ptr<Feed> start_signal_feed(const FeedOptions& options);

}  // namespace stackwire::native
