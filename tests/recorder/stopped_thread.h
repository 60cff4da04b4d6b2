#pragma once

#include <optional>

#include "server/capture/tasks/tracee.h"
#include "tests/replay/recording.h"

namespace stackwire::replay {

/// Holds a thread of a descendant process in a ptrace stop, for as long as it exists.
class StoppedThread {
 public:
  explicit StoppedThread(int tid);
  StoppedThread(const StoppedThread&) = delete;
  StoppedThread& operator=(const StoppedThread&) = delete;
  ~StoppedThread();

  /// Returns the thread's registers and as much of its stack as a sampler copies, or nothing if the
  /// thread could not be stopped.
  [[nodiscard]] std::optional<RecordedSample> sample() const;

 private:
  int tid_;
  /// The system call is read before the stop, because AArch64 forgets it during one.
  std::optional<native::tracee::Snapshot> blocked_;
  bool is_stopped_ = false;
  /// A signal that stopped the thread first, and that it still has to get.
  long signal_ = 0;
};

}  // namespace stackwire::replay
