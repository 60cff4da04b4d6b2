#pragma once

#include <vector>

#include "profile/native/unwind/rule.h"

/// Derives unwind rules from x86-64 code that has neither unwind tables nor frame pointers, as
/// musl's and BusyBox's.
namespace stackwire::native {

/// Executable bytes, and the address of the first.
struct CodeBytes {
  LinkAddress start{};
  std::string_view bytes;
};

/// Returns the rules that may hold at the instruction at `address`, the likeliest first. A caller
/// must check the return address that a rule gives. `is_return_address` says that a call has just
/// returned.
std::vector<UnwindRule> derive_x86_rules(const CodeBytes& code, LinkAddress address,
                                         bool is_return_address);

}  // namespace stackwire::native
