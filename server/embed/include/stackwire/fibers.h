#pragma once

#include <cstdint>

namespace stackwire {

/// Says which fiber is running. Make it the first variable of the fiber's entry function.
class FiberScope {
 public:
  /// Throws `std::runtime_error` unless the id is from 1 to 2^48 - 1.
  [[nodiscard]] explicit FiberScope(std::uint64_t id);
  FiberScope(const FiberScope&) = delete;
  FiberScope& operator=(const FiberScope&) = delete;
  ~FiberScope();

 private:
  std::uint64_t previous_;
};

/// Put one around every call that switches stacks, in the fibers and in their scheduler:
///
///     { stackwire::StackSwitch switching; swapcontext(&from, &to); }
///
/// It removes the fiber id and the tags from the thread, and restores them on the thread that
/// resumes this stack. Samples in between have neither.
class StackSwitch {
 public:
  [[nodiscard]] StackSwitch() noexcept;
  StackSwitch(const StackSwitch&) = delete;
  StackSwitch& operator=(const StackSwitch&) = delete;
  ~StackSwitch();

 private:
  std::uint64_t suspended_;
};

}  // namespace stackwire
