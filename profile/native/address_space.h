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
  /// What a child process starts with.
  [[nodiscard]] AddressSpace forked() const;

 private:
  std::vector<Mapping> mappings_;
  /// Saves the search for the mapping, and then for the address in its binary.
  boost::unordered_flat_map<ProcessAddress, const UnwindInfo*> seen_;
};

}  // namespace stackwire::native
