#include "server/capture/tasks/map_watcher.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

namespace stackwire::native {
namespace {

/// Checks one mapping of a file, which is far quicker than reading them all.
bool is_still_mapped(int pid, const procfs::Map& map) {
  if (map.inode == 0) return true;
  std::error_code error;
  const std::string path = std::filesystem::read_symlink(
      fmt::format("/proc/{}/map_files/{:x}-{:x}", pid, map.start, map.end), error);
  return error ? error != std::errc::no_such_file_or_directory : path.starts_with(map.path);
}

}  // namespace

Record map_record(Timestamp time, int pid, const procfs::Map& map) {
  return {time, pid, pid,
          MapRecord{.start = ProcessAddress{map.start},
                    .length = map.end - map.start,
                    .offset = FileOffset{map.offset},
                    .path = map.path,
                    .inode = map.inode}};
}

std::vector<procfs::Map> MapWatcher::find_new(int pid, std::uint64_t program_counter) {
  constexpr Duration kLongestPause = std::chrono::milliseconds(250);
  const Timestamp now = monotonic_now();
  const auto running = std::ranges::find_if(maps_, [&](const procfs::Map& map) {
    return map.start <= program_counter && program_counter < map.end;
  });
  if (running != maps_.end() &&
      now - looked_at_ < std::min((looked_at_ - changed_at_) / 4, kLongestPause) &&
      is_still_mapped(pid, *running) && (!newest_ || is_still_mapped(pid, *newest_))) {
    return {};
  }
  looked_at_ = now;
  const std::vector<procfs::Map> before = std::exchange(maps_, procfs::executable_maps(pid));
  if (newest_ && std::ranges::count(maps_, *newest_) == 0) newest_.reset();
  std::vector<procfs::Map> added;
  for (const procfs::Map& map : maps_) {
    if (std::ranges::count(before, map) > 0) continue;
    added.push_back(map);
    changed_at_ = now;
    if (!before.empty() && map.inode != 0) newest_ = map;
  }
  return added;
}

}  // namespace stackwire::native
