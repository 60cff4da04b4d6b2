#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "server/system/descriptor.h"

namespace stackwire {

/// A command that is forked at once and held before its exec, so that sampling can be in place for
/// its first instruction. It shares this process's terminal and standard streams.
class ChildProcess {
 public:
  explicit ChildProcess(const std::vector<std::string>& command);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  /// Ends the command and its descendants if it still runs: SIGTERM, and SIGKILL after 2 seconds.
  ~ChildProcess();

  [[nodiscard]] int pid() const { return pid_; }
  /// Thread-safe.
  [[nodiscard]] bool is_held() const { return held_; }
  /// Lets it exec. Throws `Error` if it cannot.
  void release();
  /// Its exit status as a shell would give it, once it has exited. Does not block.
  [[nodiscard]] std::optional<int> exit_status() const;

 private:
  std::string name_;
  int pid_ = 0;
  std::atomic<bool> held_ = true;
  /// A byte sent releases the child. It answers with exec's errno, or the exec closes the socket.
  Descriptor gate_;
};

}  // namespace stackwire
