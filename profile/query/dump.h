#pragma once

#include "profile/query/wait_rows.h"

namespace stackwire {

/// What every thread and task was doing at the end of a selection.
struct Dump {
  struct Frame {
    Function function;
    std::uint32_t line = 0;

    bool operator==(const Frame&) const = default;
  };
  struct Entry {
    std::string name;
    std::int64_t pid = 0;
    /// 0 for a task.
    std::uint64_t tid = 0;
    /// The frames, innermost first. It is empty if no stack of the thread was captured.
    std::vector<Frame> stack;
    /// Not set if the thread or task is running.
    std::optional<WaitRow> wait;
    bool is_deadlocked = false;
  };

  /// Each list has deadlocked entries first, then the other waits by importance, and idle ones
  /// last.
  std::vector<Entry> threads, tasks;
  /// The names in each deadlock cycle. Each one waits for the next.
  std::vector<std::vector<std::string>> deadlocks;
  Diagnostics diagnostics;
};

Dump make_dump(const Selection& selection);

}  // namespace stackwire
