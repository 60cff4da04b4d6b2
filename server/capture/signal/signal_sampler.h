#pragma once

#include "server/capture/tasks/sampler.h"
#include "server/capture/tasks/task_table.h"

namespace stackwire::native {

/// Samples the threads of this process with a CPU-time timer each, which sends SIGPROF. Its
/// `catch_up` must be called every few milliseconds.
///
/// A sample stands for the CPU time before its signal, so its record is dated back by its period.
/// Throws `Error` if SIGPROF is in use.
std::unique_ptr<Sampler> start_signal_sampler(const CapturePlan& plan, TaskTable& tasks);

}  // namespace stackwire::native
