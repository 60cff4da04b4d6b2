#pragma once

#include "profile/runtimes/cpython/codes.h"
#include "profile/runtimes/cpython/task_list.h"

namespace stackwire::runtimes::cpython {

/// The frame of a coroutine or a generator that does not run.
struct SuspendedFrame {
  std::uint64_t address = 0;
  PythonFrame frame;
  /// How many of its slots are in use.
  std::uint64_t slots = 0;
};

/// Follows a coroutine through all that it awaits, and appends their frames, outermost first.
/// Returns false if it runs, has ended, or is no coroutine of Python's own.
bool append_await_chain(const Objects& objects, const PythonExports& exports, Codes& codes,
                        const Pages& pages, std::uint64_t coroutine,
                        std::vector<SuspendedFrame>& chain);

}  // namespace stackwire::runtimes::cpython
