#pragma once

#include "profile/native/machine/process_memory.h"

namespace stackwire {

/// The memory of a running process, read with process_vm_readv(2). That takes the same right as
/// ptrace, and neither stops the process nor tells it. Without the right, nothing is read.
class LiveMemory final : public native::ProcessMemory {
 public:
  /// The id of any of its threads will do.
  explicit LiveMemory(int pid) : pid_(pid) {}

  [[nodiscard]] std::size_t read(std::span<const Part> parts) const override;

 private:
  int pid_;
};

}  // namespace stackwire
