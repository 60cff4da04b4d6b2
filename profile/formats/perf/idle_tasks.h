#pragma once

#include <optional>

#include "profile/model/builder.h"

namespace stackwire::perf {

/// The kernel's idle task, `swapper`, has the id 0 on every CPU. This gives each CPU a thread.
class IdleTasks {
 public:
  explicit IdleTasks(ProfileBuilder& builder) : builder_(builder) {}

  /// Returns the idle tasks' process, which is separate from any process with pid 0 that is added
  /// later.
  ProcessIndex process();
  /// In a time metric the sample is idle, whatever its stack. A sample of a counted event keeps its
  /// stack.
  void add_sample(std::optional<std::uint32_t> cpu, Sample sample, std::uint64_t weight);

 private:
  ProfileBuilder& builder_;
  std::optional<ProcessIndex> process_;
};

}  // namespace stackwire::perf
