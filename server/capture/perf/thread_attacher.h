#pragma once

#include "server/capture/perf/perf_events.h"
#include "server/capture/tasks/task_table.h"

namespace stackwire::native {

/// Opens perf events on the threads of these processes and of their descendants, and emits records
/// for what they did before. Threads that start later inherit the events. With `must_succeed`, it
/// throws `Error` if the kernel refuses all of `roots`.
void attach_to_processes(const std::set<int>& roots, bool must_succeed, const Scope& scope,
                         PerfEvents& events, TaskTable& tasks);

/// Attaches all threads to the rings from `first_ring` on, whose CPUs have come online.
void attach_to_new_rings(std::size_t first_ring, const Scope& scope, PerfEvents& events,
                         TaskTable& tasks);

}  // namespace stackwire::native
