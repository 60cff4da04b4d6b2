#pragma once

#include <optional>

#include "profile/model/builder.h"

namespace stackwire::perf {

/// The kernel's idle task, `swapper`, has the id 0 on every CPU. This gives each CPU a thread.
class IdleTasks {
 public:
  explicit IdleTasks(ProfileBuilder& builder) : builder_(builder) {}

  /// It is apart from any process with the pid 0 that is added later.
  ProcessIndex process();
  /// In a metric of time the sample is idle, whatever its stack. Events that are counted keep it.
  void add_sample(std::optional<std::uint32_t> cpu, Sample sample, std::uint64_t worth);

 private:
  ProfileBuilder& builder_;
  std::optional<ProcessIndex> process_;
};

}  // namespace stackwire::perf
