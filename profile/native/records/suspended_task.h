#pragma once

#include <memory>
#include <string>
#include <vector>

#include "profile/model/waits.h"
#include "profile/native/machine/arch.h"

namespace stackwire::native {

/// An asyncio task, a goroutine or a virtual thread that is on no thread's stack.
struct SuspendedTask {
  struct Frame {
    /// The address of machine code, which the resolver names.
    ProcessAddress address{};
    /// Null for machine code.
    std::shared_ptr<const Function> function;
    std::uint32_t line = 0;
    bool inlined = false;

    bool operator==(const Frame&) const = default;
  };

  std::string name;
  /// Innermost first.
  std::vector<Frame> frames;
  bool truncated = false;
  WaitCause cause = WaitCause::other;
  /// If false, the names of its frames decide the cause.
  bool is_certain = true;
  std::string object;
  /// The socket or the pipe that it waits for, or -1.
  int descriptor = -1;
  /// The address of the lock that it waits for, or 0, and those of the locks that it holds.
  std::uint64_t lock = 0;
  std::vector<std::uint64_t> held_locks;
  /// The name of the lock's holder, if the lock itself records that.
  std::string holder;
  /// This number tells two waits at the same place apart, if the runtime has such a counter.
  std::uint64_t serial = 0;
  /// If set, this tells from the task's outermost function whether the runtime has started the task
  /// for itself. The reader cannot decide that, because it does not know the names of machine code.
  bool (*is_runtime_entry)(const Function& outermost) = nullptr;

  bool operator==(const SuspendedTask&) const = default;
};

}  // namespace stackwire::native
