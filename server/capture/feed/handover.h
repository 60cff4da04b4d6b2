#pragma once

#include <mutex>
#include <set>
#include <utility>

namespace stackwire::native {

/// The processes that perf events leave to ptrace, because their runtime can be read only from a
/// thread that stands still. The threads of both samplers use it.
class Handover {
 public:
  /// False if ptrace has given the process back.
  bool offer(int pid) {
    const std::scoped_lock lock(mutex_);
    if (given_back_.contains(pid)) return false;
    offered_.insert(pid);
    return true;
  }

  /// Those offered since the last call. Perf events follow a process whose parent has ended, which
  /// ptrace would not find.
  std::set<int> take_offered() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(offered_, {});
  }

  void give_back(int pid) {
    const std::scoped_lock lock(mutex_);
    given_back_.insert(pid);
  }

  [[nodiscard]] bool is_given_back(int pid) const {
    const std::scoped_lock lock(mutex_);
    return given_back_.contains(pid);
  }

 private:
  mutable std::mutex mutex_;
  std::set<int> offered_;
  std::set<int> given_back_;
};

}  // namespace stackwire::native
