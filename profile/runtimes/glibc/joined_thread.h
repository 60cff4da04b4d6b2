#pragma once

#include "profile/native/machine/process_memory.h"

namespace stackwire::runtimes {

/// Returns the id of the thread that `pthread_join` waits for with this shared futex, as its
/// process knows it. The result is read from the program, so a caller must check that there is such
/// a thread.  Until glibc 2.42 the futex holds that id. From 2.43 it holds a state, further on in
/// the thread's descriptor.
std::int32_t joined_thread(const native::ProcessMemory& memory, std::uint64_t futex,
                           std::int32_t expected_value);

}  // namespace stackwire::runtimes
