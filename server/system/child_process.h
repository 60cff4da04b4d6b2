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

  /// From now on, a descendant whose parent exits becomes a child of this process and not of init.
  /// So a daemon can still be found, and Yama still lets it be traced.
  void adopt_orphans();
  /// Waits for the adopted processes that have exited, as init would. To be called often.
  void reap_orphans() const;
  /// The adopted processes that still run.
  [[nodiscard]] std::vector<int> orphans() const;

 private:
  std::string name_;
  int pid_ = 0;
  std::atomic<bool> held_ = true;
  /// A byte sent releases the child. It answers with exec's errno, or the exec closes the socket.
  Descriptor gate_;
  /// The command, and the children that this process had from before its own exec.
  std::vector<int> own_children_;
};

}  // namespace stackwire
