#pragma once

#include "server/capture/perf/perf_events.h"
#include "server/capture/tasks/task_table.h"

namespace stackwire::native {

/// Opens perf events on the threads that cannot inherit them, and emits records for what they did
/// before. With `first_ring` 0, those are the threads that exist when the capture starts, and it
/// throws `Error` if the program itself is refused. Otherwise CPUs have come online, and all
/// threads are attached to the rings from `first_ring` on.
void attach_to_threads(const Scope& scope, PerfEvents& events, TaskTable& tasks,
                       std::size_t first_ring);

}  // namespace stackwire::native
