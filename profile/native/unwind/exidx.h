#pragma once

#include "profile/native/unwind/dwarf_cfi.h"

namespace stackwire::native {

/// `.ARM.exidx`, the only unwind table of a stripped 32-bit ARM binary. It describes each function
/// after its prologue. The format is in ARM's "Exception Handling ABI", sections 6, 7 and 10:
/// https://github.com/ARM-software/abi-aa/blob/main/ehabi32/ehabi32.rst
class ExidxTable {
 public:
  explicit ExidxTable(const ElfFile& elf);

  [[nodiscard]] UnwindRule rule_at(LinkAddress address) const;
  /// The linker merges the entries of neighbouring functions that unwind alike, so a range may hold
  /// several functions.
  [[nodiscard]] std::vector<CodeRange> functions() const;

 private:
  [[nodiscard]] std::size_t size() const { return table_.size() / 8; }
  [[nodiscard]] LinkAddress start_of(std::size_t entry) const;
  /// Returns nothing if the entry says that its function cannot be unwound.
  [[nodiscard]] std::optional<std::string> instructions_of(std::size_t entry) const;

  const ElfFile& elf_;
  LinkAddress address_{};
  std::string_view table_;
};

/// Converts a function's unwinding instructions to a rule.
UnwindRule exidx_rule(std::string_view instructions);

}  // namespace stackwire::native
