#pragma once

#include <string>

#include "profile/runtimes/hotspot/layout.h"

namespace stackwire::runtimes::hotspot {

/// The name of the `java.lang.Thread` with this id. The kernel keeps only 15 characters of it, and
/// none for the main thread. Empty for a thread that is not Java's, and where the heap's references
/// or headers are not of the default kind, as under ZGC.
std::string java_thread_name(const JvmLayout& layout, const native::ProcessMemory& memory,
                             std::int32_t tid);

}  // namespace stackwire::runtimes::hotspot
