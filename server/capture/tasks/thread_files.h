#pragma once

#include "server/capture/tasks/tracee.h"

namespace stackwire::native {

struct CpuUse {
  /// Exact while the thread is off the CPU, and else as of the scheduler's last tick.
  Duration time{};
  /// How often the thread has been put on a CPU. While this stays the same, a blocked thread has
  /// not run, and so its stack has not changed.
  std::uint64_t turns = 0;
  /// How long it has waited for a CPU, as of the last time that it got one.
  Duration queued{};

  bool operator==(const CpuUse&) const = default;
};

struct Scheduling {
  std::string name;
  /// 'R' while it runs or wants to.
  char state = '?';
  /// How often it has left a CPU because it had to wait, and how often against its will.
  std::uint64_t waits = 0;
  std::uint64_t preemptions = 0;
};

/// What /proc tells of a thread without disturbing it. Each function returns nothing once the
/// thread has gone.
class ThreadFiles {
 public:
  ThreadFiles(int pid, int tid);

  std::optional<CpuUse> cpu_use();
  std::optional<Scheduling> scheduling();
  std::optional<procfs::Status> status() { return procfs::parse_status(stat_.read()); }
  /// Returns nothing unless the thread is blocked.
  std::optional<tracee::Snapshot> blocked_at() { return tracee::parse_blocked(syscall_.read()); }

  /// Closes the files that are read only when the thread has run.
  void close_until_active();

 private:
  procfs::PolledFile schedstat_;
  procfs::PolledFile status_;
  procfs::PolledFile stat_;
  procfs::PolledFile syscall_;
};

}  // namespace stackwire::native
