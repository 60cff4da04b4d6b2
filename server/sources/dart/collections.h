#pragma once

#include <map>
#include <vector>

#include "profile/base/bytes.h"
#include "profile/base/time.h"

namespace stackwire::remote {

struct GarbageCollection {
  std::string name;
  /// The group whose heap was collected. All of its isolates are paused meanwhile.
  std::string isolate_group;
  TimeRange time;
};

/// Finds the garbage collections in successive replies to `getVMTimeline`.
class CollectionFinder {
 public:
  explicit CollectionFinder(Timestamp since = {}) : read_until_(since) {}

  /// The collections that have ended since the last reply. Throws `Error`.
  std::vector<GarbageCollection> read(const Bytes& reply);
  [[nodiscard]] Timestamp read_until() const { return read_until_; }

 private:
  Timestamp read_until_;
  /// The collections whose end has not been read yet, by thread id.
  std::map<std::uint64_t, GarbageCollection> begun_;
};

}  // namespace stackwire::remote
