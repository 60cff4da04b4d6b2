#pragma once

#include "profile/native/records/records.h"
#include "server/system/procfs.h"

namespace stackwire::native {

Record map_record(Timestamp time, int pid, const procfs::Map& map);

/// Follows the executable mappings of a process, for a sampler that is told of no change in them.
class MapWatcher {
 public:
  /// The mappings are read at once if `program_counter` is in none of the known ones, or a library
  /// has been unloaded. Otherwise they are read often while they change, and then seldom.
  std::vector<procfs::Map> find_new(int pid, std::uint64_t program_counter);

 private:
  std::vector<procfs::Map> maps_;
  /// The library that was loaded last, which is the likeliest to be replaced.
  std::optional<procfs::Map> newest_;
  Timestamp looked_at_;
  Timestamp changed_at_;
};

}  // namespace stackwire::native
