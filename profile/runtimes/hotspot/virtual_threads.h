#pragma once

#include "profile/native/splice/task_reader.h"
#include "profile/runtimes/hotspot/jvm.h"

namespace stackwire::runtimes::hotspot {

/// The first version in which virtual threads are more than a preview.
inline constexpr int kVirtualThreadsVersion = 21;

/// Reads the virtual threads that no carrier runs.
std::unique_ptr<native::TaskReader> open_virtual_threads(
    native::Arch arch, std::shared_ptr<const native::ProcessMemory> memory, const VmStructs& vm,
    JavaMethods::LocateSource locate_source);

/// Returns the name of the virtual thread that the `JavaThread` at `carrier` ran when `stack` was
/// copied. The result is empty if it ran none, or runs another by now.
std::string mounted_thread_name(Jvm& jvm, std::uint64_t carrier, std::string_view stack);

}  // namespace stackwire::runtimes::hotspot
