#pragma once

#include "profile/native/splice/script_reader.h"

namespace stackwire::runtimes {

/// Python's frames are not on the machine stack, and change within microseconds. So they are read
/// only from a thread that is stopped or blocked.
native::ScriptRuntime cpython_runtime();

}  // namespace stackwire::runtimes
