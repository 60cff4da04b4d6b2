#pragma once

#include "server/capture/feed/feed.h"

namespace stackwire::native {

/// Follows the executable mappings of a process, for a sampler that is told of no change in them.
class MapWatcher {
 public:
  /// Reports new mappings. They are read at once if `program_counter` is in none of the known ones,
  /// and otherwise often while they change, as when a program starts, and then seldom.
  void look(int pid, std::uint64_t program_counter, RecordQueue& queue);

 private:
  std::vector<procfs::Map> maps_;
  Timestamp looked_at_;
  Timestamp changed_at_;
};

}  // namespace stackwire::native
