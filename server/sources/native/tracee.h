#pragma once

#include <optional>
#include <string>

#include "server/sources/native/feed.h"

/// What ptrace and /proc can do with one thread of another process. Only the thread that has
/// seized it may make these calls.
namespace stackwire::native::tracee {

/// Traces the thread, and the threads and children that it starts, without stopping it. It is let
/// go when the calling thread ends, however that happens. Returns errno, or 0.
int seize(int tid);
/// Why `seize` failed with this error, with the remedy.
std::string seize_refusal(int pid, int error);

/// Asks the thread to stop. The stop is reported through `waitpid`.
void interrupt(int tid);
/// Lets a stopped thread go on, delivering `signal` unless it is 0.
void resume(int tid, int signal);
/// Leaves a thread stopped by job control as it is, until it gets SIGCONT.
void listen(int tid);

/// The thread or process that a thread which has stopped at a clone or fork has started.
int new_child(int tid);

struct Snapshot {
  /// As a perf sample of the host's has them.
  std::string registers;
  std::uint64_t program_counter = 0;
  std::uint64_t stack_pointer = 0;
  Arch arch = kHostArch;
};
/// Of a stopped thread.
std::optional<Snapshot> read_registers(int tid);
/// As much as is mapped of `bytes` bytes from `start` up.
std::string read_stack(int tid, std::uint64_t start, std::size_t bytes);

struct CpuUse {
  Duration time{};
  /// How often the thread has been put on a CPU.
  std::uint64_t turns = 0;

  bool operator==(const CpuUse&) const = default;
};
/// The time is exact while the thread is off the CPU, and else as of the scheduler's last tick.
std::optional<CpuUse> cpu_use(int tid);

/// Whether the thread is blocked just where the snapshot was taken.
bool is_blocked_at(int tid, const Snapshot& snapshot);

}  // namespace stackwire::native::tracee
