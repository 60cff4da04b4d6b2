#pragma once

#include <map>
#include <set>

#include "server/capture/feed/feed.h"

namespace stackwire::native {

/// Notes in the recording that a signal killed a process. Only a parent is told so by the kernel.
/// Others can read it in /proc until the parent has waited, and from Linux 6.15 also afterwards,
/// through a pidfd that they opened in time.
class CrashWatcher {
 public:
  /// Any signal that kills `main_pid` is noted. Other processes are ended by SIGPIPE or SIGTERM as
  /// a matter of course, so for them only faults, aborts and SIGKILL are.
  explicit CrashWatcher(int main_pid) : main_pid_(main_pid) {}

  /// May be called again with a new name. An empty one leaves the name as it is.
  void watch(int pid, std::string_view name);
  /// A thread of the process exited at this time, and it may have been the last.
  void note_exit(int pid, Timestamp time);
  /// Pushes a marker for each process that has been killed since the last call.
  void report(RecordQueue& queue);

 private:
  struct Watched {
    std::string name = "A process";
    Descriptor pidfd;
    Timestamp last_exit;
  };

  int main_pid_;
  std::map<int, Watched> processes_;
  /// Those that may have ended.
  std::set<int> exiting_;
};

}  // namespace stackwire::native
