#pragma once

#include <functional>
#include <string>

#include "profile/runtimes/hotspot/jvm.h"

namespace stackwire::runtimes::hotspot {

inline constexpr std::string_view kThreadClass = "java/lang/Thread";

/// What the JVM knows about one of its threads.
struct JavaThread {
  /// The kernel keeps only 15 characters of the name, and none for the main thread.
  std::string name;
  /// The address at which its stack ends.
  std::uint64_t stack_base = 0;
  /// The address of the JVM's own `JavaThread`, which the functions below take.
  std::uint64_t address = 0;
};

/// The result is empty for a thread that the JVM does not know.
JavaThread read_java_thread(Jvm& jvm, std::int32_t tid);

/// Returns the newest thread that matches, or 0.
std::uint64_t find_java_thread(const Jvm& jvm, const std::function<bool(std::uint64_t)>& match);
/// Returns the id by which the process knows a thread, or 0.
std::int32_t tid_of(const Jvm& jvm, std::uint64_t thread);
/// Returns the thread's `java.lang.Thread` object.
JavaHeap::Object object_of(Jvm& jvm, std::uint64_t thread);

}  // namespace stackwire::runtimes::hotspot
