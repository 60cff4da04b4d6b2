#pragma once

#include "profile/native/machine/process_memory.h"

namespace stackwire {

/// The memory of a running process, read with process_vm_readv(2). That needs ptrace permission,
/// but neither stops nor signals the process. Without the permission, nothing is read.
class LiveMemory final : public native::ProcessMemory {
 public:
  /// `pid` may be the id of any of the process's threads.
  explicit LiveMemory(int pid) : pid_(pid) {}

  [[nodiscard]] std::size_t read(std::span<const Part> parts) const override;

 private:
  int pid_;
};

}  // namespace stackwire
