#pragma once

#include "profile/native/splice/script_reader.h"

namespace stackwire::runtimes {

native::ScriptRuntime php_runtime();

}  // namespace stackwire::runtimes
