#pragma once

#include "server/capture/tasks/sampler.h"
#include "server/capture/tasks/task_table.h"

namespace stackwire::native {

/// Emits what the preloaded allocation samplers write into the plan's ring, with the script frames
/// of each sample. `perf` and `scripts` may be null.
std::unique_ptr<Sampler> start_heap_sampler(const CapturePlan& plan, TaskTable& tasks,
                                            Sampler* perf, ScriptReaders* scripts);

}  // namespace stackwire::native
