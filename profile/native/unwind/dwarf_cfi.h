#pragma once

#include "profile/native/elf/elf_file.h"
#include "profile/native/unwind/rule.h"

struct Dwarf_CFI_s;

namespace stackwire::native {

/// Returns the rule that `.eh_frame` or `.debug_frame` has for an address. `cfi` may be null.
UnwindRule dwarf_rule(Dwarf_CFI_s* cfi, Arch arch, LinkAddress address);

struct CodeRange {
  LinkAddress start{};
  LinkAddress end{};
};

/// Returns the functions that `.eh_frame` describes, in no order.
std::vector<CodeRange> eh_frame_functions(const ElfFile& elf);

}  // namespace stackwire::native
