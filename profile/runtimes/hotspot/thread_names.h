#pragma once

#include <string>

#include "profile/runtimes/hotspot/jvm.h"

namespace stackwire::runtimes::hotspot {

/// The name of the `java.lang.Thread` with this id. The kernel keeps only 15 characters of it, and
/// none for the main thread. Empty for a thread that is not Java's.
std::string java_thread_name(Jvm& jvm, std::int32_t tid);

}  // namespace stackwire::runtimes::hotspot
