#pragma once

#include "server/sources/native/feed.h"

namespace stackwire::native {

/// Samples with perf events. Throws `Error`.
std::unique_ptr<Feed> start_perf_feed(const FeedOptions& options);

}  // namespace stackwire::native
