#pragma once

#include <map>
#include <vector>

#include "profile/base/bytes.h"
#include "profile/base/time.h"

namespace stackwire::remote {

struct Collection {
  std::string name;
  /// The isolates of a group share a heap, and are all stopped.
  std::string isolate_group;
  TimeRange time;
};

/// Finds the garbage collections in successive replies to `getVMTimeline`.
class Collections {
 public:
  explicit Collections(Timestamp since = {}) : read_until_(since) {}

  /// Those that have ended. Throws `Error`.
  std::vector<Collection> read(const Bytes& reply);
  [[nodiscard]] Timestamp read_until() const { return read_until_; }

 private:
  Timestamp read_until_;
  /// By thread. The end may come in the next reply.
  std::map<std::uint64_t, Collection> begun_;
};

}  // namespace stackwire::remote
