#pragma once

#include "profile/native/splice/script_reader.h"

/// Go runs C code, and much of its collector, on the system stack of a thread. The callers of that
/// code lie on the stack of a goroutine. The Go reader finds those callers, and also reads parked
/// goroutines. It supports Go 1.17 and later on x86-64.
namespace stackwire::runtimes {

native::ScriptRuntime go_runtime();

}  // namespace stackwire::runtimes
