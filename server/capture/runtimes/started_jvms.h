#pragma once

#include <cstdint>
#include <thread>

/// HotSpot records which inlined method an instruction belongs to only with DebugNonSafepoints. On
/// the command line, that option would not pass through a launcher such as mvn, and the JVM prints
/// a line for each environment variable that takes options. So stackwire sets the option's byte in
/// the JVMs that it has started. That changes no machine code, only its debug information.
namespace stackwire::native {

/// As `LoadedBinary::enable_option`.
bool enable_jvm_option(int pid, std::uint64_t address);

/// A sampler finds a JVM as it starts, but a server may run its command long before it records.
/// This thread looks for JVMs in the command's first seconds, and has their reader set the option.
std::jthread watch_for_jvms(int command_pid);

}  // namespace stackwire::native
