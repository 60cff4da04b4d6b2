#include "server/system/agent_files.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <vector>

#include "server/system/output_file.h"

namespace stackwire {
namespace {

constexpr mode_t kReadableByAll = 0755;

/// The candidate folders for agent files. A program started by root may switch user, and must still
/// be able to read the file. An account without a home has only the temporary folders.
std::vector<std::filesystem::path> agent_folders() {
  std::vector<std::filesystem::path> folders;
  if (geteuid() == 0) folders.emplace_back("/var/cache/stackwire");
  if (const char* cache = secure_getenv("XDG_CACHE_HOME"))
    folders.push_back(std::filesystem::path(cache) / "stackwire");
  if (const char* home = secure_getenv("HOME"))
    folders.push_back(std::filesystem::path(home) / ".cache/stackwire");
  for (const char* shared : {"/var/tmp", "/tmp"})
    folders.emplace_back(fmt::format("{}/stackwire-agents-{}", shared, geteuid()));
  return folders;
}

/// Creates the folder if it is missing. Returns false unless only this user can write to it.
bool prepare_folder(const std::filesystem::path& folder) {
  std::error_code ignored;
  std::filesystem::create_directories(folder.parent_path(), ignored);
  if (mkdir(folder.c_str(), kReadableByAll) == 0) chmod(folder.c_str(), kReadableByAll);
  struct stat status{};
  return lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
         status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

bool can_hold_code(const std::filesystem::path& folder) {
  struct statvfs mount{};
  // LD_PRELOAD has no way to quote its separators.
  return folder.is_absolute() && folder.native().find_first_of(" :\"") == std::string::npos &&
         prepare_folder(folder) && statvfs(folder.c_str(), &mount) == 0 &&
         (mount.f_flag & ST_NOEXEC) == 0;
}

}  // namespace

std::string agent_file(std::string_view name, std::string_view bytes) {
  for (const std::filesystem::path& folder : agent_folders()) {
    const std::filesystem::path version =
        folder / fmt::format("{:016x}", std::hash<std::string_view>()(bytes));
    if (!can_hold_code(folder) || !prepare_folder(version)) continue;
    const std::string path = version / name;
    std::error_code missing;
    if (std::filesystem::file_size(path, missing) != bytes.size()) {
      OutputFile(path).write(bytes);
      chmod(path.c_str(), kReadableByAll);
    }
    return path;
  }
  throw Error(
      fmt::format("cannot write {}: set XDG_CACHE_HOME to a folder that you own, on a file system "
                  "that allows execution",
                  name));
}

}  // namespace stackwire
