#pragma once

#include <cstdint>
#include <thread>

/// HotSpot records which inlined method an instruction belongs to only with DebugNonSafepoints. On
/// the command line, that option would not pass through a launcher such as mvn, and the JVM prints
/// a line for each environment variable that takes options. So stackwire sets the option's byte in
/// the JVMs that it has started. That changes no machine code, only its debug information.
namespace stackwire::native {

/// Whether the process is a command that stackwire has started, or descends from one.
bool descends_from_command(int pid);

/// Sets the byte at `address` to 1, if the process is a JVM that stackwire has only just started.
/// It implements `LoadedBinary::enable_option`.
bool enable_jvm_option(int pid, std::uint64_t address);

/// While it exists, `enable_jvm_option` may write to the descendants of `parent_pid`, the process
/// that has started a command and adopts its orphans.
///
/// A sampler finds a JVM as it starts, but a server may run its command long before it records. So
/// a thread also looks for JVMs in the command's first seconds, and has their reader set the
/// option.
class StartedJvms {
 public:
  explicit StartedJvms(int parent_pid);
  StartedJvms(const StartedJvms&) = delete;
  StartedJvms& operator=(const StartedJvms&) = delete;
  ~StartedJvms();

 private:
  int parent_pid_;
  std::jthread watcher_;
};

}  // namespace stackwire::native
