#pragma once

#include <map>
#include <optional>
#include <set>

#include "profile/base/mutex.h"
#include "profile/runtimes/process_runtime.h"
#include "server/capture/runtimes/runtime_finder.h"

namespace stackwire::native {

/// Finds the script runtime of each sampled process, and lets its reader copy, at the moment of a
/// sample, the memory that will have changed by the time the sample is symbolized. Thread-safe.
class ScriptReaders {
 public:
  using OpenMemory = std::function<std::shared_ptr<const ProcessMemory>(int pid)>;

  explicit ScriptReaders(std::shared_ptr<const FileAccess> files,
                         OpenMemory open_memory = live_memory)
      : open_memory_(std::move(open_memory)), finder_(std::move(files)) {}

  /// To be called for every record of a sampler. An exec or a new library may bring a runtime.
  void note(const Record& record);

  /// Returns the value for `SampleRecord::splicer`, which is null if the process has no runtime
  /// that can be read.
  std::shared_ptr<Splicer> capture(int pid, int tid, ThreadMotion motion,
                                   const SampleRecord& sample);
  /// Whether the process has a runtime whose frames can be read only from a thread that stands
  /// still.
  bool needs_still_thread(int pid);

  /// Answers `needs_still_thread` from what is already known. It never searches a process for its
  /// runtime, which takes a millisecond.
  bool is_known_to_need_still_thread(int pid);

  /// Null unless the process is known to have a runtime with tasks. It never searches a process.
  std::unique_ptr<TaskReader> open_tasks(int pid);

  /// Whether any process is known to have a runtime that is read, or may yet be. Those that need a
  /// still thread count only with `counts_interpreters`.
  bool has_runtime(bool counts_interpreters);

  /// The diagnostics since the last call, such as why a runtime cannot be read.
  std::vector<Diagnostic> take_diagnostics();

 private:
  static std::shared_ptr<const ProcessMemory> live_memory(int pid);

  /// Each runtime has a lock of its own, so that the processes of a server are read in parallel.
  struct LockedRuntime {
    LockedRuntime(runtimes::ProcessRuntime found, bool is_in_pid_namespace)
        : has_own_pid_namespace(is_in_pid_namespace), runtime(std::move(found)) {}

    const bool has_own_pid_namespace;
    Mutex mutex;
    runtimes::ProcessRuntime runtime STACKWIRE_GUARDED_BY(mutex);
    std::map<int, int> own_tids STACKWIRE_GUARDED_BY(mutex);
  };

  struct Process {
    std::shared_ptr<LockedRuntime> locked;
    /// The files that were mapped when the process was last searched for a runtime.
    std::set<std::string> searched_paths;
    bool needs_search = true;
  };

  /// Null unless the process has a runtime.
  std::shared_ptr<LockedRuntime> find_runtime(int pid) STACKWIRE_EXCLUDES(mutex_);
  /// Null unless the process's runtime has already been found.
  std::shared_ptr<LockedRuntime> known_runtime(int pid) STACKWIRE_EXCLUDES(mutex_);
  std::map<int, std::shared_ptr<LockedRuntime>> known_runtimes() STACKWIRE_EXCLUDES(mutex_);
  void search(int pid, Process& process) STACKWIRE_REQUIRES(mutex_);
  void collect_diagnostics(LockedRuntime& locked) STACKWIRE_EXCLUDES(mutex_);

  OpenMemory open_memory_;
  /// This mutex is never held together with the lock of a runtime.
  Mutex mutex_;
  RuntimeFinder finder_ STACKWIRE_GUARDED_BY(mutex_);
  std::map<int, Process> processes_ STACKWIRE_GUARDED_BY(mutex_);
  std::vector<Diagnostic> diagnostics_ STACKWIRE_GUARDED_BY(mutex_);
};

}  // namespace stackwire::native
