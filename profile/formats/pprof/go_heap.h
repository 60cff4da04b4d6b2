#pragma once

#include <chrono>

#include "profile/model/profile.h"

namespace stackwire::pprof {

/// The parameters of a request for `heap` or `allocs`, as in https://pkg.go.dev/net/http/pprof.
struct HeapQuestion {
  /// This is the only difference between `heap` and `allocs`.
  std::string_view default_metric = kInuseSpaceMetric;
  /// If set, the result is the change during this range, which must end when the recording does.
  /// Live bytes are then negative where more was freed than allocated.
  std::optional<TimeRange> time;
  /// Whether what a process held at its exit is still live, as it is in a finished recording.
  bool counts_leaks = false;
};

/// Converts the memory metrics of a recording that ended at `now` to a profile that the pprof
/// writer encodes like Go's heap profile. Returns `nullopt` if the recording has no memory metric.
std::optional<Profile> go_heap_profile(const Profile& recorded, const HeapQuestion& question,
                                       std::chrono::system_clock::time_point now);

}  // namespace stackwire::pprof
