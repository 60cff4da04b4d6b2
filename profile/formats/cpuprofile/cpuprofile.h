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

/// Writes V8's `.cpuprofile`, which is also the Profiler domain's result. The format has one track.
/// A single thread keeps its times. Several threads are placed one after another without their idle
/// time, each under a node with its name. That name includes the `TimeChart`'s scale, if there is
/// one.
OutputGenerator write_cpuprofile(Selection selection);
/// Writes a `.heapprofile` for DevTools' Memory panel. Throws `Error` before any output if no
/// metric is in bytes.
OutputGenerator write_heap_profile(Selection selection);

/// Chooses the metric for a heapprofile: the selected metric if it is in bytes, or else a metric in
/// bytes that has samples, preferably `inuse_space`.
std::optional<MetricId> metric_for_heap_profile(const Selection& selection);

/// A part of a heapprofile.
struct HeapBranch {
  /// The name of the node above the branch's stacks. Only the first branch may leave it empty.
  std::string heading;
  /// The bytes of each stack, which may be listed more than once.
  std::vector<std::pair<StackId, std::int64_t>> sizes;
};
HeapBranch heap_branch(const Selection& selection, MetricId metric);
/// The profile must outlive the result.
OutputGenerator write_heap_branches(const Profile& profile, std::vector<HeapBranch> branches,
                                    std::string metric);

}  // namespace stackwire
