#pragma once

#include <chrono>

#include "profile/model/profile.h"

namespace stackwire::pprof {

/// What a client of https://pkg.go.dev/net/http/pprof asks of `heap` or `allocs`.
struct HeapQuestion {
  /// The two routes differ only in this.
  std::string_view default_metric = kInuseSpaceMetric;
  /// If set, the answer is the change in this time, with which the recording ends. Live bytes are
  /// then negative where more was freed than allocated.
  std::optional<TimeRange> time;
  /// Whether what a process held at its exit is still live, as it is in a finished recording.
  bool counts_leaks = false;
};

/// The memory of a recording that ended `now`, as a profile that the pprof writer turns into one
/// like Go's. Nothing if the recording has no metric of memory.
std::optional<Profile> go_heap_profile(const Profile& recorded, const HeapQuestion& question,
                                       std::chrono::system_clock::time_point now);

}  // namespace stackwire::pprof
