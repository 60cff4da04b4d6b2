#pragma once

#include "profile/native/splice/script_reader.h"

namespace stackwire::runtimes {

/// Java and the other languages of the HotSpot JVM. The thread is never stopped: the sample's copy
/// of the stack is unwound by what the JVM's code cache says of each address.
native::ScriptRuntime hotspot_runtime();

}  // namespace stackwire::runtimes
