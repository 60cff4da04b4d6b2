#include "server/files/deleted_files.h"

#include <fmt/core.h>

#include <filesystem>

#include "profile/native/elf/loaded_elf.h"
#include "server/files/lazy_file.h"
#include "server/system/live_memory.h"

namespace stackwire {
namespace {

class RebuiltImage final : public native::FileImage {
 public:
  RebuiltImage(std::string content, std::uint64_t inode)
      : FileImage(Bytes::from(std::move(content))), inode_(inode) {}

  /// Another file can get the same path and inode, so the stamp has the time of this copy.
  [[nodiscard]] native::FileStamp stamp() const override {
    return {.inode = inode_, .size = extent().size(), .modified = made_.time_since_epoch().count()};
  }

 private:
  std::uint64_t inode_;
  Timestamp made_ = monotonic_now();
};

/// Opens a memfd through /proc/PID/fd. It has no path, but the process often keeps its descriptor.
std::unique_ptr<native::FileImage> open_by_descriptor(int pid, const procfs::Map& map) {
  namespace fs = std::filesystem;
  std::error_code error;
  for (fs::directory_iterator entry(fmt::format("/proc/{}/fd", pid), error), end;
       !error && entry != end; entry.increment(error)) {
    std::error_code closed;
    if (fs::read_symlink(entry->path(), closed) != map.path) continue;
    auto file = LazyFile::open(entry->path(), LazyFile::Reached::through_process);
    if (file && file->stamp().inode == map.inode) return file;
  }
  return nullptr;
}

/// Where the file's first byte is mapped, at or below the code.
std::optional<std::uint64_t> start_of_file(int pid, const procfs::Map& code) {
  std::optional<std::uint64_t> found;
  for (const procfs::Map& map : procfs::all_maps(pid)) {
    if (map.start <= code.start && map.offset == 0 && map.inode == code.inode &&
        map.path == code.path)
      found = map.start;
  }
  return found;
}

}  // namespace

std::unique_ptr<native::FileImage> open_deleted_file(int pid, const procfs::Map& map) {
  // This takes CAP_SYS_ADMIN or CAP_CHECKPOINT_RESTORE: see proc(5).
  const std::string link = fmt::format("/proc/{}/map_files/{:x}-{:x}", pid, map.start, map.end);
  if (auto file = LazyFile::open(link, LazyFile::Reached::through_process)) return file;
  if (auto file =
          map.path.starts_with(native::kMemfdPrefix) ? open_by_descriptor(pid, map) : nullptr)
    return file;
  const std::optional<std::uint64_t> start = start_of_file(pid, map);
  std::optional<std::string> content =
      start ? native::rebuild_loaded_elf(LiveMemory(pid), *start) : std::nullopt;
  return content ? std::make_unique<RebuiltImage>(std::move(*content), map.inode) : nullptr;
}

}  // namespace stackwire
