#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "profile/native/machine/file_access.h"

namespace stackwire::native {

/// Names the global variable at an address of a running process, such as a mutex.
class VariableNames {
 public:
  explicit VariableNames(std::shared_ptr<const FileAccess> files) : files_(std::move(files)) {}

  /// "name", or "name+0x10" for a part of it. Empty for the heap, a stack, or a stripped file.
  std::string name_at(int pid, std::uint64_t address);

  void forget(int pid) { names_.erase(pid); }

 private:
  [[nodiscard]] std::string look_up(int pid, std::uint64_t address) const;

  std::shared_ptr<const FileAccess> files_;
  std::map<int, std::map<std::uint64_t, std::string>> names_;
};

}  // namespace stackwire::native
