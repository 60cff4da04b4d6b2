#pragma once

#include <cstddef>
#include <string>

namespace stackwire {

struct ArchiveOptions {
  /// If not empty, each recording is also written to this folder.
  std::string save_dir;
  /// For all finished recordings together. The one in use stays, whatever its size.
  std::size_t memory_bytes = std::size_t{512} << 20;
  std::size_t max_recordings = 1000;
};

}  // namespace stackwire
