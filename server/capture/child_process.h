#pragma once

#include <atomic>
#include <map>
#include <optional>
#include <vector>

#include "server/capture/runtimes/started_jvms.h"
#include "server/capture/tracer/tracer_process.h"

namespace stackwire {

/// The variables that a command gets in addition to those of this process, or in their place.
using Environment = std::map<std::string, std::string>;

/// A command that is forked at once and held before its exec, so that sampling can be in place for
/// its first instruction. It shares this process's terminal and standard streams. Its parent is a
/// `TracerProcess`.
class ChildProcess {
 public:
  explicit ChildProcess(const std::vector<std::string>& command,
                        const Environment& environment = {});
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  /// Ends the command and its descendants if it still runs: SIGTERM, and SIGKILL after 2 seconds.
  ~ChildProcess();

  [[nodiscard]] int pid() const { return parent_->command_pid(); }
  /// Thread-safe.
  [[nodiscard]] bool is_held() const { return held_; }
  /// Lets the child call exec. Throws `Error` if it cannot.
  void release();
  /// The command's exit status as a shell would give it, once it has exited. Does not block.
  [[nodiscard]] std::optional<int> exit_status() const { return parent_->command_status(); }

  /// The command's descendants that still run and whose parents have exited.
  [[nodiscard]] std::vector<int> orphans() const;

 private:
  std::string name_;
  std::atomic<bool> held_ = true;
  /// A byte sent releases the child. It answers with exec's errno, or the exec closes the socket.
  Descriptor gate_;
  std::shared_ptr<TracerProcess> parent_;
  std::optional<native::StartedJvms> jvms_;
};

}  // namespace stackwire
