#pragma once

#include "profile/native/splice/script_reader.h"

namespace stackwire::runtimes {

/// JavaScript and WebAssembly in Node.js, and in any other program whose V8 exports the constants
/// that describe its heap. The thread is never stopped. The sample's copy of the stack says which
/// code and which closures ran, and the heap is read for their names a few milliseconds later.
native::ScriptRuntime v8_runtime();

}  // namespace stackwire::runtimes
