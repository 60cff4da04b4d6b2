#pragma once

#include "server/capture/tracer/traced_thread.h"

/// The kernel runs a set-user-id program without its privileges if the process is traced while it
/// calls exec.
namespace stackwire::native::tracer {

/// Whether a process that has just called exec lacks privileges that its program's file grants.
bool lacks_privileges(int pid);

/// For a thread that has stopped in exec: makes it call the same exec again as soon as it is
/// released, before its program has run an instruction. Returns false if that is not possible,
/// because the program is not readable or is 32-bit, or its path no longer leads to it.
bool repeat_exec(TracedThread& thread);

}  // namespace stackwire::native::tracer
