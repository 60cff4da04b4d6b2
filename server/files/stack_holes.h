#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "profile/native/records/records.h"

namespace stackwire {

/// The kernel's copy of a stack ends at the first page that was never touched, as in the middle of
/// a large buffer such as that of musl's `printf`. Reading such a page from outside maps the shared
/// page of zeros there, which costs the program no memory, and lets later copies go on.
class StackHoles {
 public:
  /// To be called for each sample of perf events, soon after it was taken.
  void note(int pid, const native::SampleRecord& sample);

 private:
  /// How many copies have ended at an address of a process.
  boost::unordered_flat_map<std::pair<int, std::uint64_t>, std::uint8_t> ends_;
};

}  // namespace stackwire
