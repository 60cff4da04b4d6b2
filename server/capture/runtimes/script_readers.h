#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "profile/native/elf/elf_file.h"
#include "profile/native/machine/file_access.h"
#include "profile/native/splice/script_reader.h"
#include "server/system/procfs.h"

namespace stackwire::native {

/// What turns the link addresses of a file into those of the process that has it at `map`.
std::optional<std::uint64_t> load_bias(const ElfFile& elf, const procfs::Map& map);

/// Finds the script runtime of each sampled process, and lets it read at the moment of a sample
/// what the resolver would come too late for. Thread-safe.
class ScriptReaders {
 public:
  using OpenMemory = std::function<std::shared_ptr<const ProcessMemory>(int pid)>;

  explicit ScriptReaders(std::shared_ptr<const FileAccess> files,
                         OpenMemory open_memory = live_memory)
      : files_(std::move(files)), open_memory_(std::move(open_memory)) {}

  /// To be called for every record of a feed. An exec or a new library may bring a runtime.
  void note(const Record& record);

  /// What goes into `SampleRecord::splicer`. Null if the process has no runtime that can be read.
  std::shared_ptr<Splicer> capture(int pid, int tid, ThreadMotion motion,
                                   const SampleRecord& sample);
  /// As `ScriptReader::needs_still_thread`.
  bool needs_still_thread(int pid);

  /// The same without looking into a process for the first time, which takes a millisecond.
  bool is_known_to_need_still_thread(int pid);

  /// How long a sample may wait for `capture`. A runtime's memory changes, and goes when it exits.
  Duration longest_delay();

  /// Why runtimes that were found since the last call cannot be read.
  std::vector<std::string> take_warnings();

 private:
  static std::shared_ptr<const ProcessMemory> live_memory(int pid);

  struct Process {
    std::unique_ptr<ScriptReader> reader;
    /// The file that holds the runtime.
    std::string runtime_path;
    bool was_refused = false;
    bool has_own_pid_namespace = false;
    std::map<int, int> own_tids;
  };

  /// Null if the process has gone.
  Process* process_of(int pid);
  std::unique_ptr<ScriptReader> open_reader(int pid, const procfs::Map& map);

  std::shared_ptr<const FileAccess> files_;
  OpenMemory open_memory_;
  std::mutex mutex_;
  std::map<int, Process> processes_;
  /// The paths and inodes of binaries that hold no runtime.
  std::set<std::pair<std::string, std::uint64_t>> plain_binaries_;
  std::vector<std::string> warnings_;
};

}  // namespace stackwire::native
