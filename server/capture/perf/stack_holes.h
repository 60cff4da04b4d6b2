#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "profile/native/records/records.h"

namespace stackwire {

/// The kernel's copy of a stack ends at the first page that was never touched, as in the middle of
/// a large buffer such as that of musl's `printf`. Reading such a page from outside maps the shared
/// page of zeros there, which costs the program no memory, and lets later copies go on.
class StackHoles {
 public:
  /// Call this for each perf event sample, soon after it was taken.
  void note(int pid, const native::SampleRecord& sample);

 private:
  /// For each process and address, the number of stack copies that ended there.
  boost::unordered_flat_map<std::pair<int, std::uint64_t>, std::uint8_t> ends_;
};

}  // namespace stackwire
