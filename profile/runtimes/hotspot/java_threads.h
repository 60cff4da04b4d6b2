#pragma once

#include <string>

#include "profile/runtimes/hotspot/jvm.h"

namespace stackwire::runtimes::hotspot {

/// What the JVM knows about one of its threads.
struct JavaThread {
  /// The kernel keeps only 15 characters of it, and none for the main thread.
  std::string name;
  /// The address at which its stack ends.
  std::uint64_t stack_base = 0;
};

/// It is empty for a thread that is not Java's.
JavaThread read_java_thread(Jvm& jvm, std::int32_t tid);

}  // namespace stackwire::runtimes::hotspot
