#pragma once

#include <unordered_map>

#include "profile/native/resolve/binaries.h"
#include "profile/native/resolve/stack_walker.h"

namespace stackwire::perf {

/// Walks the stacks of a recording. It opens the binaries apart from those that give the names, so
/// that it never waits while the thread which names them reads debug information.
class FileUnwinder {
 public:
  FileUnwinder(std::shared_ptr<const native::FileAccess> files, native::BinaryFacts facts)
      : binaries_({.files = std::move(files)}, std::move(facts)) {}

  /// To be called, in time order, for every record that is no sample.
  void follow(const native::Record& record);
  /// The result lasts until the next call.
  const native::WalkedStack& walk(const native::Record& record);

 private:
  struct Process {
    native::AddressSpace memory;
    bool leader_has_exited = false;
  };

  native::Binaries binaries_;
  std::unordered_map<std::int32_t, Process> processes_;
  std::unordered_map<std::int32_t, native::StackRepair> repair_of_thread_;
  native::WalkedStack walked_;
};

}  // namespace stackwire::perf
