#pragma once

#include "server/capture/tasks/proc_poller.h"
#include "server/capture/waits/blocked_stack_reader.h"

namespace stackwire::native {

/// Samples by stopping a running thread for a moment. A blocked thread is never stopped, since that
/// would end its call.
///
/// Beside perf events, it stops only script threads with CPU time that no tick has given a stack.
/// That is mostly their time in the kernel.
///
/// `scripts` may be null. Throws `Error` if it is the only sampler and may not trace the process.
std::unique_ptr<Sampler> start_stop_sampler(const CapturePlan& plan, TaskTable& tasks,
                                            ProcPoller& poller, BlockedStackReader& blocked,
                                            ScriptReaders* scripts);

}  // namespace stackwire::native
