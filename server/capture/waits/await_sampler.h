#pragma once

#include "server/capture/tasks/sampler.h"
#include "server/capture/tasks/task_table.h"

namespace stackwire::native {

/// Samples the suspended tasks of each process whose runtime has any: asyncio's, goroutines and
/// virtual threads. Each process has a budget of CPU time, which sets its rate.
std::unique_ptr<Sampler> start_await_sampler(const CapturePlan& plan, TaskTable& tasks,
                                             ScriptReaders& scripts);

}  // namespace stackwire::native
