#pragma once

#include "profile/native/binary.h"

namespace stackwire::native {

struct Mapping {
  ProcessAddress start{};
  ProcessAddress end{};
  FileOffset offset{};
  /// Null for compiled code with no file.
  Binary* binary = nullptr;

  [[nodiscard]] FileOffset offset_of(ProcessAddress address) const {
    return FileOffset{raw(address) - raw(start) + raw(offset)};
  }
};

/// The executable memory of one process.
class AddressSpace final : public CodeMap {
 public:
  /// Replaces whatever it overlaps, and keeps the rest of those mappings.
  void map(const Mapping& mapping);
  /// Null if nothing is mapped there.
  [[nodiscard]] const Mapping* find(ProcessAddress address) const;

  const UnwindInfo* unwind_info(ProcessAddress address) override;

 private:
  std::vector<Mapping> mappings_;
};

}  // namespace stackwire::native
