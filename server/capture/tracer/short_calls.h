#pragma once

#include <functional>

#include "server/capture/tracer/cpu.h"

/// A thread that is on a CPU may be inside a system call, and nothing tells so before it is
/// stopped. The kernel then ends the call as it would for a signal. It restarts most calls that
/// have done nothing yet, but a call that has done a part of its work returns a short count.
namespace stackwire::native::tracer {

/// Whether a thread that is blocked in this call may be in the middle of a transfer.
bool can_end_short(const tracee::SystemCall& call);

/// Has the thread make further calls, and updates the result that the program is to see.
using Completion = std::function<void(TracedThread&)>;

/// How to do the rest of a call that has returned less than it would have without the stop. The
/// result is empty for any other call.
Completion completion_of(int tid, const ReturningCall& returning);

}  // namespace stackwire::native::tracer
