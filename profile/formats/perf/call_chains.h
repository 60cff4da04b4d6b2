#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <string>
#include <vector>

#include "profile/native/records/records.h"

namespace stackwire::perf {

/// Completes call chains whose user frames perf stores separately from the kernel frames. The chain
/// that a sample gets is valid until the next call.
class CallChains {
 public:
  /// Handles `--call-graph lbr`, where the CPU's branch records hold the calls that have not
  /// returned. The CPU has room for `max_branches` of them.
  void join_branches(native::SampleRecord& sample, std::size_t max_branches);

  /// With `--call-graph fp,defer`, the kernel walks the user stack only when the thread returns to
  /// it, and writes it as a record of its own. The sample has a cookie in its place.
  static bool is_deferred(const native::SampleRecord& sample);
  /// Keeps the chain of a PERF_RECORD_CALLCHAIN_DEFERRED. Other records are ignored.
  void add_deferred(std::string_view record);
  void join_deferred(native::SampleRecord& sample);

 private:
  /// Copies the kernel frames, and returns the first user frame, or 0.
  std::uint64_t start_chain(const native::SampleRecord& sample);
  void finish_chain(native::SampleRecord& sample, bool is_cut) const;

  boost::unordered_flat_map<std::uint64_t, std::string> deferred_by_cookie_;
  std::vector<std::uint64_t> chain_;
};

}  // namespace stackwire::perf
