#pragma once

#include <functional>

#include "profile/native/unwind/exidx.h"
#include "profile/native/unwind/unwinder.h"

namespace stackwire::native {

/// All the unwind information of one binary.
class UnwindTables {
 public:
  /// `debug_file` returns the separate debug file or null, and is called only when it is needed.
  UnwindTables(ElfFile& elf, std::function<ElfFile*()> debug_file);

  UnwindRule rule_at(LinkAddress address);
  /// Derives rules for an address that no table covers. Returns null where the frame pointer is
  /// more reliable.
  std::shared_ptr<const DerivedRules> derive_rules(LinkAddress address, bool may_be_in_call);
  /// Returns the function that holds `address`, as far as the tables give its bounds.
  std::optional<CodeRange> function_at(LinkAddress address);
  /// Returns false only if the instruction before `return_address` is certainly not a call.
  [[nodiscard]] bool follows_call(LinkAddress return_address) const;
  /// Returns how many bytes the prologue of an x86-64 function reserves after it has set the frame
  /// pointer. Returns nothing if `rule`, which is that of `address`, does not use the frame
  /// pointer.
  std::optional<std::uint32_t> frame_bytes(LinkAddress address, const UnwindRule& rule);

 private:
  struct Close {
    void operator()(Dwarf_CFI_s* cfi) const;
  };

  UnwindRule debug_frame_rule(LinkAddress address);
  [[nodiscard]] std::optional<UnwindRule> signal_return_rule(LinkAddress address) const;
  [[nodiscard]] UnwindRule musl_rule(LinkAddress address) const;

  ElfFile& elf_;
  std::function<ElfFile*()> debug_file_;
  std::unique_ptr<Dwarf_CFI_s, Close> eh_frame_;
  ExidxTable exidx_;
  std::optional<std::vector<CodeRange>> functions_;
  std::optional<bool> may_derive_;
};

/// Returns the rule for the frame that AArch64's kernel builds for a signal handler. The code that
/// the handler returns to is in the vDSO, and has no table.
UnwindRule aarch64_signal_rule();

}  // namespace stackwire::native
