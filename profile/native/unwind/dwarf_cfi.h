#pragma once

#include <map>
#include "profile/native/elf/elf_file.h"
#include "profile/native/unwind/rule.h"

struct Dwarf_CFI_s;

namespace stackwire::native {

/// The rules of `.eh_frame` or `.debug_frame`. libdw runs a function's whole program for each
/// address, so a rule is kept for the others that it covers.
class CfiRules {
 public:
  /// `cfi` may be null, and must be the same in every call.
  UnwindRule rule_at(Dwarf_CFI_s* cfi, Arch arch, LinkAddress address);

 private:
  struct Row {
    /// The lowest address that was asked for. The start that libdw gives is too low after a
    /// `DW_CFA_restore_state`.
    LinkAddress start{};
    UnwindRule rule;
  };

  /// By their ends.
  std::map<LinkAddress, Row> rows_;
};

struct CodeRange {
  LinkAddress start{};
  LinkAddress end{};
};

/// The functions that `.eh_frame` describes, in no order.
std::vector<CodeRange> eh_frame_functions(const ElfFile& elf);

}  // namespace stackwire::native
