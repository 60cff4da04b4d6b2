#pragma once

#include "protocol/recording/deferred_work.h"

namespace stackwire::testing {

/// Finishes a request on the calling thread, where the server would hand it to a worker.
inline void block_and_run(const DeferredWork& work) {
  work.sources.block();
  work.run();
}

}  // namespace stackwire::testing
