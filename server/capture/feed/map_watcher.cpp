#include "server/capture/feed/map_watcher.h"

#include <algorithm>

namespace stackwire::native {

void MapWatcher::look(int pid, std::uint64_t program_counter, RecordQueue& queue) {
  constexpr Duration kLongestPause = std::chrono::milliseconds(250);
  const Timestamp now = monotonic_now();
  const bool is_known = std::ranges::any_of(maps_, [&](const procfs::Map& map) {
    return map.start <= program_counter && program_counter < map.end;
  });
  if (is_known && now - looked_at_ < std::min((looked_at_ - changed_at_) / 4, kLongestPause))
    return;
  looked_at_ = now;
  std::vector<procfs::Map> maps = procfs::executable_maps(pid);
  for (const procfs::Map& map : maps) {
    if (std::ranges::count(maps_, map) > 0) continue;
    queue.push(map_record(now, pid, map));
    changed_at_ = now;
  }
  maps_ = std::move(maps);
}

}  // namespace stackwire::native
