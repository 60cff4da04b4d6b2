#include "profile/native/unwind/unwinder.h"

#include "profile/native/machine/pointer_authentication.h"

namespace stackwire::native {
namespace {

/// A stack copy of 64 KiB holds no more frames. The limit ends a walk that goes round in circles,
/// which damaged signal frames can cause.
constexpr std::size_t kMaxWalkedFrames = 16'384;

class Walk {
 public:
  Walk(Arch arch, const Registers& registers, std::string_view stack, CodeMap& code,
       bool only_essential)
      : arch_(traits_of(arch)),
        registers_(registers),
        stack_(registers.get(arch_.stack_pointer).value_or(0), stack, arch_.word_bytes),
        code_(code),
        is_aarch64_(arch == Arch::aarch64),
        narrow_code_mask_(return_address_mask(arch, stack_.start())),
        lacks_frame_pointer_(!registers.get(arch_.frame_pointer)),
        only_essential_(only_essential) {}

  /// Whether the walk gave up at a rule that may need a register which it has not restored.
  [[nodiscard]] bool needs_all_registers() const { return needs_all_registers_; }

  [[gnu::flatten]] StackEnd run(std::vector<WalkedFrame>& frames) {
    const std::optional<std::uint64_t> pc = registers_.get(arch_.program_counter);
    if (!pc) return StackEnd::no_unwind_info;
    WalkedFrame frame{ProcessAddress{*pc & arch_.code_mask}, stack_.start(), frame_pointer()};
    const UnwindInfo* info = code_.unwind_info(frame.address);
    frames.push_back(frame);
    if (info == nullptr) info = &kNothingKnown;

    for (std::size_t depth = 1; depth < kMaxWalkedFrames; ++depth) {
      const UnwindRule& rule = info->derived ? choose_rule(*info) : info->rule;
      if (rule.kind == UnwindRule::Kind::root) return StackEnd::root;
      if (rule.kind == UnwindRule::Kind::elsewhere) return StackEnd::no_unwind_info;
      if (lacks_frame_pointer_ && info->frame_bytes) recover_frame_pointer(*info->frame_bytes);
      const bool by_table = rule.kind != UnwindRule::Kind::none && !skips_caller(*info);
      if (const auto end = by_table ? step_by(rule) : step_by_frame_pointer()) return *end;

      const std::uint64_t sp = registers_.get(arch_.stack_pointer).value_or(0);
      // A caller's frame lies higher on the stack. The exceptions are an innermost function that
      // has pushed nothing yet, and a signal handler on a stack of its own (sigaltstack).
      const bool climbs = sp > frame.stack_pointer || (innermost_ && sp == frame.stack_pointer);
      if (!climbs && !rule.signal_frame) return StackEnd::no_unwind_info;
      if (return_address_ == 0) return innermost_ ? StackEnd::no_unwind_info : StackEnd::root;

      frame = {ProcessAddress{return_address_ - (rule.signal_frame ? 0 : 1)}, sp, frame_pointer()};
      info = code_.unwind_info(frame.address);
      if (info == nullptr) return StackEnd::no_unwind_info;
      if (is_aarch64_ && !by_table) frame.stack_pointer = correct_stack_pointer(info->rule);
      if (by_table && !rule.signal_frame && !info->follows_call && !info->rule.signal_frame) {
        // No call can have pushed this return address. makecontext(3) and other fiber libraries put
        // one at the bottom of a fiber's stack. Whatever lies above it, or is left in the frame
        // pointer, belongs to another stack.
        return innermost_ ? StackEnd::no_unwind_info : StackEnd::root;
      }
      frames.push_back(frame);
      innermost_ = rule.signal_frame;
      on_frame_chain_ = !by_table;
      registers_.set(arch_.program_counter, return_address_);
    }
    return StackEnd::no_unwind_info;
  }

 private:
  inline static const UnwindInfo kNothingKnown;

  [[nodiscard]] std::uint64_t frame_pointer() const {
    return registers_.get(arch_.frame_pointer).value_or(0);
  }

  /// Whether this is a leaf function whose return address is in a link register that the sample
  /// lacks. The walk then goes on from its caller's frame record, and leaves that caller out.
  [[nodiscard]] bool skips_caller(const UnwindInfo& info) const {
    return is_aarch64_ && innermost_ && info.frame_bytes && !registers_.get(arch_.return_address) &&
           registers_.get(arch_.frame_pointer);
  }

  /// On AArch64 a frame record may lie anywhere in its frame, so a step by the frame pointer gives
  /// only a lower bound for the caller's stack pointer. The caller's own frame pointer points to
  /// where `rule` says that it has saved that register, which gives the exact value.
  [[gnu::noinline]] std::uint64_t correct_stack_pointer(const UnwindRule& rule) {
    std::uint64_t sp = registers_.get(arch_.stack_pointer).value_or(0);
    if (rule.kind != UnwindRule::Kind::offsets || rule.cfa_register != arch_.stack_pointer)
      return sp;
    for (const UnwindRule::Saved& saved : std::span(rule.saved).first(rule.saved_count)) {
      if (saved.reg == arch_.frame_pointer && frame_pointer() > sp)
        sp = std::max(sp, frame_pointer() - saved.cfa_offset - rule.cfa_offset);
    }
    registers_.set(arch_.stack_pointer, sp);
    return sp;
  }

  /// Removes the Thumb bit, or the signature of pointer authentication.
  std::uint64_t code_address(std::uint64_t word) {
    const std::uint64_t address = word & arch_.code_mask;
    // The stack of a fiber may lie low in a large address space, so the wider mask is tried first.
    const bool may_be_signed = (address & narrow_code_mask_) != address;
    return may_be_signed && code_.unwind_info(ProcessAddress{address - 1}) == nullptr
               ? address & narrow_code_mask_
               : address;
  }

  /// Returns the first derived rule that leads to a return address. Failing that, the frame pointer
  /// is tried.
  [[gnu::noinline]] const UnwindRule& choose_rule(const UnwindInfo& info) {
    for (const UnwindRule& rule :
         innermost_ ? info.derived->when_interrupted : info.derived->in_call) {
      const std::optional<std::uint64_t> base = registers_.get(rule.cfa_register);
      if (!base) continue;
      const std::uint64_t slot = *base + rule.cfa_offset - arch_.word_bytes;
      const std::optional<std::uint64_t> address = stack_.word_at(slot);
      if (!address && slot >= stack_.start()) return rule;  // The copy ends within this frame.
      const UnwindInfo* caller = code_.unwind_info(ProcessAddress{address.value_or(0) - 1});
      if (caller != nullptr && (caller->follows_call || caller->rule.signal_frame)) return rule;
    }
    return info.rule;
  }

  /// Finds the frame record of a function whose callees have not saved the frame pointer. The
  /// function's own variables are skipped, because they may hold the records of earlier calls.
  [[gnu::noinline]] void recover_frame_pointer(std::uint32_t frame_bytes) {
    // Arguments that were pushed for the call, or the stack's alignment, can lie in between.
    constexpr std::uint64_t kMostExtraBytes = 64;
    lacks_frame_pointer_ = false;
    if (registers_.get(arch_.frame_pointer)) return;
    const std::uint64_t lowest = registers_.get(arch_.stack_pointer).value_or(0) + frame_bytes;
    for (std::uint64_t record = lowest; record <= lowest + kMostExtraBytes;
         record += arch_.word_bytes) {
      const std::uint64_t address =
          code_address(stack_.word_at(record + arch_.word_bytes).value_or(0));
      const UnwindInfo* caller = code_.unwind_info(ProcessAddress{address - 1});
      if (caller == nullptr || !caller->follows_call) continue;
      registers_.set(arch_.frame_pointer, record);
      return;
    }
  }

  /// Each step finds the caller's registers and return address, or says why the walk ends.
  std::optional<StackEnd> step_by(const UnwindRule& rule) {
    // A call has overwritten the link register, so only the innermost function can return by it.
    if (!innermost_) registers_.set(rule.return_register, std::nullopt);
    const bool uses_pointers =
        rule.kind == UnwindRule::Kind::offsets &&
        (rule.cfa_register == arch_.stack_pointer || rule.cfa_register == arch_.frame_pointer);
    needs_all_registers_ = only_essential_ && !uses_pointers;
    if (needs_all_registers_) return StackEnd::no_unwind_info;
    if (!apply(rule, arch_, stack_, registers_, only_essential_)) return StackEnd::copy_exhausted;
    return take_return_address(registers_.get(rule.return_register));
  }

  /// A frame record is the caller's frame pointer and then the return address.
  std::optional<StackEnd> step_by_frame_pointer() {
    const std::uint8_t reg = thumb_ ? kThumbFramePointer : arch_.frame_pointer;
    const std::optional<std::uint64_t> record = registers_.get(reg);
    if (record == 0 && on_frame_chain_) return StackEnd::root;
    if (!record || *record < registers_.get(arch_.stack_pointer) ||
        *record % arch_.word_bytes != 0) {
      return StackEnd::no_unwind_info;
    }
    registers_.set(reg, stack_.word_at(*record));
    registers_.set(arch_.stack_pointer, *record + std::uint64_t{2} * arch_.word_bytes);
    return take_return_address(stack_.word_at(*record + arch_.word_bytes));
  }

  std::optional<StackEnd> take_return_address(std::optional<std::uint64_t> address) {
    if (!address) return StackEnd::copy_exhausted;
    thumb_ = arch_.word_bytes == 4 && (*address & 1) != 0;
    return_address_ = code_address(*address);
    return std::nullopt;
  }

  const ArchTraits& arch_;
  Registers registers_;
  StackCopy stack_;
  CodeMap& code_;
  bool is_aarch64_;
  std::uint64_t narrow_code_mask_;
  bool lacks_frame_pointer_;
  bool only_essential_;
  bool needs_all_registers_ = false;
  std::uint64_t return_address_ = 0;
  /// Whether the frame is the one that was interrupted, by the sampler or by a signal.
  bool innermost_ = true;
  /// Whether the last step followed the frame pointer. Elsewhere that register may hold anything.
  bool on_frame_chain_ = false;
  bool thumb_ = false;
};

}  // namespace

StackEnd unwind(Arch arch, const Registers& registers, std::string_view stack, CodeMap& code,
                std::vector<WalkedFrame>& frames) {
  // Each step depends on the word that the last one read, so without prefetching the walk would
  // take one cache miss after another.
  constexpr std::size_t kCacheLine = 64;
  for (std::size_t i = 0; i < std::min<std::size_t>(stack.size(), 4096); i += kCacheLine) {
    __builtin_prefetch(stack.data() + i);
  }
  // Each restored register costs a read of the stack, and few rules use more than the two pointers.
  const std::size_t before = frames.size();
  for (bool only_essential = arch == Arch::x86_64;; only_essential = false) {
    Walk walk(arch, registers, stack, code, only_essential);
    const StackEnd end = walk.run(frames);
    if (!walk.needs_all_registers()) return end;
    frames.resize(before);
  }
}

}  // namespace stackwire::native
