#pragma once

#include <map>
#include <tuple>

#include "profile/base/bytes.h"
#include "profile/model/builder.h"
#include "server/sources/remote/heap_readings.h"

namespace stackwire::remote {

/// Turns an isolate group's replies to `getAllocationProfile` into blocks. The VM gives the exact
/// live bytes of each class and no stacks, so a block's one frame is its class. A class that grows
/// gets a block, and one that shrinks releases its newest bytes.
class ClassSizes {
 public:
  HeapReadings readings;

  /// The blocks go to `thread`, which `piece` has. Throws `Error`.
  void add(const Bytes& reply, Timestamp time, ThreadIndex thread, ProfileBuilder& piece);
  /// Call this when the group ends. The bytes that were live at the last reading count as never
  /// freed.
  void end(Timestamp time, ThreadIndex thread, ProfileBuilder& piece);

 private:
  /// The name, the URL and the line of a class.
  using Class = std::tuple<std::string, std::string, std::int32_t>;
  struct Growth {
    Timestamp time;
    std::int64_t bytes = 0;
  };

  void resize(const std::map<Class, std::int64_t>& sizes, Timestamp time, bool is_leaked,
              ThreadIndex thread, ProfileBuilder& piece);

  /// The live blocks of each class, oldest first.
  std::map<Class, std::vector<Growth>> held_;
};

}  // namespace stackwire::remote
