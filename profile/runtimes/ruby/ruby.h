#pragma once

#include "profile/native/splice/script_reader.h"

namespace stackwire::runtimes {

native::ScriptRuntime ruby_runtime();

}  // namespace stackwire::runtimes
