#pragma once

#include "profile/native/splice/script_reader.h"

/// Go runs C code, and much of its collector, on the system stack of a thread. The callers of that
/// code lie on the stack of a goroutine, which this reads, as it does the goroutines that are
/// parked. It knows x86-64 from Go 1.17 on.
namespace stackwire::runtimes {

native::ScriptRuntime go_runtime();

}  // namespace stackwire::runtimes
