#pragma once

#include "server/capture/tasks/sampler.h"
#include "server/capture/tasks/task_table.h"

namespace stackwire::native {

/// Samples with perf events, whose other records keep the task table up to date.
/// `scripts` may be null. Throws `Error`.
std::unique_ptr<Sampler> start_perf_sampler(const CapturePlan& plan, TaskTable& tasks,
                                            ScriptReaders* scripts);

}  // namespace stackwire::native
