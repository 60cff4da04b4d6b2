#pragma once

#include <set>

#include "profile/native/resolve/binary.h"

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
  /// Returns null if nothing is mapped there.
  [[nodiscard]] const Mapping* find(ProcessAddress address) const;

  const UnwindInfo* unwind_info(ProcessAddress address) override;
  /// Adds the binaries that are mapped here.
  void list_binaries(std::set<const Binary*>& binaries) const;
  /// The name of the `UnreadRuntime` whose JIT is mapped here, or empty.
  [[nodiscard]] std::string_view unread_jit() const;
  [[nodiscard]] bool empty() const { return mappings_.empty(); }
  /// Returns the copy that a forked child starts with.
  [[nodiscard]] AddressSpace forked() const;

 private:
  /// Restores the file of code that was moved to huge pages, in or next to the given mappings.
  void restore_moved_code(std::size_t first, std::size_t count);
  /// A JIT maps its code a page at a time, so neighbours that have no file become one mapping.
  void join_anonymous(std::size_t first, std::size_t count);

  std::vector<Mapping> mappings_;
  /// A cache, which saves looking for the mapping and then for the address in its binary.
  boost::unordered_flat_map<ProcessAddress, const UnwindInfo*> seen_;
};

}  // namespace stackwire::native
