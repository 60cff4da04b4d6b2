#pragma once

#include <map>
#include <optional>

#include "profile/native/elf/elf_file.h"
#include "profile/runtimes/runtimes.h"
#include "server/system/procfs.h"

namespace stackwire::native {

/// The number to add to a file's link addresses to get those of the process that has it at `map`.
std::optional<std::uint64_t> load_bias(const ElfFile& elf, const procfs::Map& map);

/// Finds the mapped file that holds a process's script runtime, by what the files export.
class RuntimeFinder {
 public:
  explicit RuntimeFinder(std::shared_ptr<const FileAccess> files) : files_(std::move(files)) {}

  /// `maps` are the executable mappings of the process. If it has several runtimes, the first in
  /// `all_runtimes` is chosen.
  std::optional<runtimes::FoundRuntime> find(int pid, std::vector<procfs::Map> maps);

 private:
  struct KnownFile {
    /// Null if the file holds no runtime.
    const ScriptRuntime* runtime = nullptr;
    bool is_program = false;
  };

  KnownFile examine(int pid, const procfs::Map& map);

  std::shared_ptr<const FileAccess> files_;
  /// The key is the path and the inode.
  std::map<std::pair<std::string, std::uint64_t>, KnownFile> known_files_;
};

}  // namespace stackwire::native
