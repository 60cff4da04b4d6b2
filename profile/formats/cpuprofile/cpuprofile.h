#pragma once

#include "profile/base/output_generator.h"
#include "profile/formats/input/input.h"
#include "profile/model/builder.h"
#include "profile/query/selection.h"

namespace stackwire {

/// V8's `.cpuprofile`, old and new, bare or as the reply to `Profiler.stop`.
bool is_cpuprofile(Input& input);
void read_cpuprofile(Input& input, ProfileBuilder& builder);

/// V8's sampling heap profile: a `.heapprofile`, or the reply to `HeapProfiler.stopSampling`.
bool is_heap_profile(Input& input);
void read_heap_profile(Input& input, ProfileBuilder& builder);

/// V8's `.cpuprofile`, which is also the Profiler domain's result. It has one track: a lone thread
/// keeps its times, and the busy time of several lies end to end, each under a node with its name.
/// That node also has the `TimeChart`'s note on what a millisecond stands for, if there is one.
OutputGenerator write_cpuprofile(Selection selection);
/// For DevTools' Memory panel. Throws `Error` at once unless there is a metric in bytes.
OutputGenerator write_heap_profile(Selection selection);

/// The metric that a heapprofile of the selection has: the one that is shown if it is in bytes, or
/// else the first that has samples of `inuse_space` and the others in bytes.
std::optional<MetricId> metric_for_heap_profile(const Selection& selection);

/// A part of a heapprofile.
struct HeapBranch {
  /// The node that its stacks hang under. Only the first branch may have none.
  std::string heading;
  /// The bytes of each stack, which may be listed more than once.
  std::vector<std::pair<StackId, std::int64_t>> sizes;
};
HeapBranch heap_branch(const Selection& selection, MetricId metric);
/// The profile must outlive the result.
OutputGenerator write_heap_branches(const Profile& profile, std::vector<HeapBranch> branches,
                                    std::string metric);

}  // namespace stackwire
