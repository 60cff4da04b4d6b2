#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <unordered_map>

#include "profile/native/resolve/binaries.h"
#include "profile/native/resolve/stack_walker.h"

namespace stackwire::perf {

/// Unwinds the stacks of a recording. It opens its own copies of the binaries, so that it never
/// waits while the naming thread reads debug information.
class FileUnwinder {
 public:
  FileUnwinder(std::shared_ptr<const native::FileAccess> files, native::BinaryFacts facts)
      : binaries_({.files = std::move(files)}, std::move(facts)) {}

  /// Call this, in time order, for every record that is not a sample.
  void follow(const native::Record& record);
  /// Starts loading the parts of a sample's stack that `walk` will probably read. Other records are
  /// ignored.
  void prefetch(const native::Record& record) const;
  /// The result is valid until the next call.
  const native::WalkedStack& walk(const native::Record& record);

 private:
  struct Process {
    native::AddressSpace memory;
    bool leader_has_exited = false;
  };

  struct Thread {
    native::StackRepair repair;
    /// The stack pointers of the callers in the thread's previous sample, innermost first.
    std::vector<std::uint64_t> last_callers;
  };

  native::Binaries binaries_;
  std::unordered_map<std::int32_t, Process> processes_;
  boost::unordered_flat_map<std::int32_t, Thread> threads_;
  native::WalkedStack walked_;
};

}  // namespace stackwire::perf
