#pragma once

#include "profile/native/splice/splicer.h"
#include "profile/runtimes/cpython/frames.h"

namespace stackwire::runtimes::cpython {

struct MachineStack {
  std::vector<native::WalkedFrame> frames;
  bool truncated = false;
};

/// The code of CPython's JIT has neither unwind tables nor frame pointers. It runs the frames of
/// the evaluator that called it, so this leaves it out, finds that evaluator on the stack, and
/// unwinds again from there. `interpreter` is the name of the interpreter's file. It is for x86-64.
MachineStack unwind_past_jit(const PythonStack& python, std::string_view interpreter,
                             const native::UnwoundStack& machine);

}  // namespace stackwire::runtimes::cpython
