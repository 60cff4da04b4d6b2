#pragma once

#include "profile/native/machine/arch.h"
#include "profile/native/unwind/rule.h"

namespace stackwire::native {

/// What the code at an address suggests where no table covers it, the likeliest rule first. An
/// address can be that of an instruction, or of the last byte of a call, and the code cannot tell.
struct DerivedRules {
  std::vector<UnwindRule> when_interrupted;
  std::vector<UnwindRule> in_call;
};

/// What is known of the code at one address, for unwinding.
struct UnwindInfo {
  UnwindRule rule;
  /// For a return address. False if no call can have pushed it.
  bool follows_call = true;
  /// Where the rule goes by the frame pointer: how far above the stack pointer the function's
  /// prologue leaves it. For samples of blocked threads, which lack that register.
  std::optional<std::uint32_t> frame_bytes;
  /// Null if there are none, and always if `rule` is one.
  std::shared_ptr<const DerivedRules> derived;
  /// Whether the code may have switched to a stack that begins with it. A walk that gets no further
  /// is then complete.
  bool may_begin_stack = false;
};

/// The code of one process.
class CodeMap {
 public:
  /// Null if no code is mapped there. The pointer stays valid.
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

/// Appends the frames of a copied stack, innermost first. It goes by unwind tables, and where
/// there are none by derived rules or the frame pointer. It does no I/O and names nothing.
StackEnd unwind(Arch arch, const Registers& registers, std::string_view stack, CodeMap& code,
                std::vector<WalkedFrame>& frames);

}  // namespace stackwire::native
