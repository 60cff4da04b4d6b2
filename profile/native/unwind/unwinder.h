#pragma once

#include "profile/native/machine/arch.h"
#include "profile/native/unwind/rule.h"

namespace stackwire::native {

/// Rules that are derived from the machine code where no table covers an address, the likeliest
/// first. The address may be an interrupted instruction or the last byte of a call, so there is a
/// list for each.
struct DerivedRules {
  std::vector<UnwindRule> when_interrupted;
  std::vector<UnwindRule> in_call;
};

/// What the unwinder knows about the code at one address.
struct UnwindInfo {
  UnwindRule rule;
  /// It is false if the next address cannot be a return address, because no call ends here.
  bool follows_call = true;
  /// Samples of blocked threads have only the stack pointer and the program counter. This says how
  /// far above the stack pointer to search for a frame record: the function's own if `rule` uses
  /// the frame pointer, or its caller's if it is an AArch64 leaf function whose caller may be
  /// skipped.
  std::optional<std::uint32_t> frame_bytes;
  /// It is null if no rules could be derived, and always if a table has given `rule`.
  std::shared_ptr<const DerivedRules> derived;
  /// Whether the code may have switched to a stack that begins with it. A walk that gets no further
  /// is then complete.
  bool may_begin_stack = false;
};

/// The code of one process.
class CodeMap {
 public:
  /// Returns null if no code is mapped there. The pointer stays valid.
  virtual const UnwindInfo* unwind_info(ProcessAddress address) = 0;

 protected:
  ~CodeMap() = default;
};

struct WalkedFrame {
  /// An address inside the instruction that was executing. For a caller that is one byte before
  /// the return address, which may already belong to the next line or function.
  ProcessAddress address{};
  std::uint64_t stack_pointer = 0;
  /// What the frame pointer register held in this frame, or 0 if that is unknown.
  std::uint64_t frame_pointer = 0;

  /// The frame pointer does not count, since most code keeps other things in that register.
  bool operator==(const WalkedFrame& other) const {
    return address == other.address && stack_pointer == other.stack_pointer;
  }
};

enum class StackEnd : std::uint8_t { root, copy_exhausted, no_unwind_info };

/// Appends the frames of a copied stack, innermost first. It uses unwind tables, and where there
/// are none, derived rules or the frame pointer. It does no I/O and names nothing.
StackEnd unwind(Arch arch, const Registers& registers, std::string_view stack, CodeMap& code,
                std::vector<WalkedFrame>& frames);

}  // namespace stackwire::native
