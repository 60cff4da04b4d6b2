#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "server/system/descriptor.h"

namespace stackwire {

/// A second process of this program that makes all the ptrace calls. A stop can interrupt a system
/// call, which the tracer must then finish for the thread. So it has to outlive stackwire, however
/// that ends: it has its own session and name, and blocks every signal. It exits by itself once
/// stackwire has gone and no thread is traced.
///
/// Yama may let a process trace only its descendants. So a command is started as the tracer's
/// child, and the tracer adopts the command's orphans.
class TracerProcess {
 public:
  /// The process's name and first argument. `pkill stackwire` must not match it.
  static constexpr const char* kName = "sw-tracer";

  /// Null unless the process was started by `with_command`.
  static std::shared_ptr<TracerProcess> parent_of(int pid);
  /// The tracer for a process: its parent, or else a new one. Throws `Error`.
  static std::shared_ptr<TracerProcess> for_process(int pid);
  /// Starts a tracer with a child that runs `command`, which may do only what is safe after a fork
  /// and must not return. Throws `Error`.
  static std::shared_ptr<TracerProcess> with_command(const std::function<void()>& command);

  TracerProcess(const TracerProcess&) = delete;
  TracerProcess& operator=(const TracerProcess&) = delete;
  /// Waits a second for the tracer to exit, and leaves it running if it is still finishing a call.
  ~TracerProcess();

  [[nodiscard]] int pid() const { return pid_; }
  /// 0 if there is no command.
  [[nodiscard]] int command_pid() const { return command_pid_; }
  /// The command's exit status as a shell would give it, once it has exited. Does not block.
  [[nodiscard]] std::optional<int> command_status() const;
  /// The peak memory of the command or of a child that it waited for, once the command has exited.
  [[nodiscard]] std::optional<std::int64_t> command_peak_bytes() const;

  /// A socket on which a new thread of the tracer takes requests. It is empty if this process has
  /// no descriptor left. Throws `Error` if the tracer has ended.
  [[nodiscard]] Descriptor open_channel() const;

 private:
  explicit TracerProcess(const std::function<void()>& command);
  [[nodiscard]] bool exits_within(int milliseconds) const;

  int pid_ = 0;
  int command_pid_ = 0;
  /// This socket is the tracer's standard input. It carries channels to the tracer, and brings back
  /// the command's pid and later its exit status.
  Descriptor control_;
};

}  // namespace stackwire
