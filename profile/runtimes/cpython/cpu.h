#pragma once

#include "profile/native/machine/process_memory.h"
#include "profile/native/splice/splicer.h"
#include "profile/runtimes/cpython/frames.h"

namespace stackwire::runtimes::cpython {

struct MachineStack {
  std::vector<native::WalkedFrame> frames;
  bool truncated = false;
};

/// The parts of the CPython reader that differ between CPUs.
struct PythonCpu {
  /// The offset of the thread id in glibc's `struct pthread`.
  std::uint32_t glibc_tid_offset = 0;
  /// With `-X perf`, Python calls each function through a copy of Python/asm_trampoline.S, which
  /// has no unwind table. Returns its rule, or null where the frame pointer leads through it.
  const native::UnwindInfo* (*trampoline_at)(const native::ProcessMemory& memory,
                                             std::uint64_t address) = nullptr;
  /// Returns the stack without the code of CPython's JIT, which runs the frames of the evaluator
  /// that called it. `interpreter` is the name of the interpreter's file.
  MachineStack (*unwind_past_jit)(const PythonStack& python, std::string_view interpreter,
                                  const native::UnwoundStack& machine) = nullptr;
};

PythonCpu python_on_x86_64();
PythonCpu python_on_aarch64();

}  // namespace stackwire::runtimes::cpython
