#pragma once

#include "profile/native/splice/splicer.h"
#include "profile/runtimes/cpython/frames.h"

namespace stackwire::runtimes::cpython {

/// Returns what a thread with this stack waits for on a futex: the GIL, a lock of `threading`, or
/// another thread. Returns nothing for any other futex.
std::optional<native::RuntimeWait> wait_of_thread(const Objects& objects, const PythonStack& stack,
                                                  std::uint64_t futex);

}  // namespace stackwire::runtimes::cpython
