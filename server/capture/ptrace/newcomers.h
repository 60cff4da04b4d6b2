#pragma once

#include <vector>

#include "server/system/procfs.h"

namespace stackwire::native {

/// Finds the threads and processes that start anywhere on the machine, without tracing anything.
/// The kernel hands out ids in rising order and shows the latest in /proc/loadavg, so the cost
/// follows how many start, and not how many there are.
class Newcomers {
 public:
  struct Task {
    int tid = 0;
    int pid = 0;
    int parent_pid = 0;
  };

  Newcomers() : latest_(latest_id()) {}

  /// Those since the last call, oldest first. Nothing if there were too many to ask for each.
  std::optional<std::vector<Task>> take();

 private:
  int latest_id();

  procfs::PolledFile loadavg_{"/proc/loadavg"};
  int latest_;
  /// An id is handed out a moment before its task shows in /proc, so these are tried once more.
  std::vector<int> not_found_;
};

}  // namespace stackwire::native
