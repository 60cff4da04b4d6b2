#pragma once

#include <string>

#include "profile/native/splice/splicer.h"
#include "profile/runtimes/cpython/frames.h"

namespace stackwire::runtimes::cpython {

/// Puts each run of Python frames in the place of the machine frame that ran it, and folds the
/// interpreter's own machinery away. `interpreter_path` is the file that holds the interpreter.
void interleave(const PythonStack& python, int minor, const std::string& interpreter_path,
                const native::UnwoundStack& machine, native::SplicedStack& spliced);

}  // namespace stackwire::runtimes::cpython
