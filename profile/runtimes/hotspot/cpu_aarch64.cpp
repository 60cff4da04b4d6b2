#include <dwarf.h>

#include <algorithm>

#include "profile/native/machine/pointer_authentication.h"
#include "profile/native/unwind/aarch64.h"
#include "profile/runtimes/hotspot/cpu.h"

namespace stackwire::runtimes::hotspot {
namespace {
namespace on_aarch64 {

namespace arm = native::aarch64;
using native::UnwindInfo;
using native::UnwindRule;

/// This many bytes of code are searched for the end of an epilogue.
constexpr std::uint64_t kLookAhead = 10 * arm::kInstructionBytes;

UnwindInfo frame_of_bytes(std::uint32_t bytes, bool has_record) {
  return {arm::frame_rule(static_cast<std::int32_t>(bytes), has_record)};
}

/// A stub's frame record is at the top of its frame. The unwinder cannot assume that of other code.
UnwindInfo linked_frame() {
  UnwindInfo info = frame_of_bytes(16, true);
  info.rule.cfa_register = arm::kFp;
  return info;
}

/// An interpreted frame stores its caller's stack pointer, which a compiled caller needs. If the
/// caller is interpreted too, the new frame overlaps the unused part of its expression stack, and
/// that pointer may be below the frame. So the result is at least the end of the frame record.
UnwindInfo interpreted_frame(native::Expression callers_stack) {
  const auto above_fp = [](std::uint64_t bytes) {
    return native::ExpressionOp{DW_OP_breg0 + arm::kFp, bytes};
  };
  // With D as the distance above the record's end, this computes D * (D > 0) + the record's end.
  for (const native::ExpressionOp& op : native::Expression{above_fp(16),
                                                           {DW_OP_minus},
                                                           {DW_OP_dup},
                                                           {DW_OP_lit0},
                                                           {DW_OP_gt},
                                                           {DW_OP_mul},
                                                           above_fp(16),
                                                           {DW_OP_plus}})
    callers_stack.push_back(op);
  return {{.kind = UnwindRule::Kind::general,
           .return_register = arm::kLr,
           .general = std::make_shared<const UnwindRule::General>(UnwindRule::General{
               std::move(callers_stack), {{arm::kFp, {above_fp(0)}}, {arm::kLr, {above_fp(8)}}}})}};
}

UnwindInfo rule_at_call(const CodeBlob& blob) {
  static const UnwindInfo interpreted =
      interpreted_frame({{DW_OP_breg0 + arm::kFp, 0 - kCallersStackSlot}, {DW_OP_deref}});
  if (blob.kind == CodeBlob::Kind::interpreter) return interpreted;
  return blob.frame_bytes == 0 ? linked_frame() : frame_of_bytes(blob.frame_bytes, true);
}

/// Matches `add`, `sub` and `and` into sp, and loads and stores of pairs that write sp back.
bool moves_stack_pointer(std::uint32_t instruction) {
  return (instruction & 0xBF80001F) == 0x9100001F || (instruction & 0xBFE0001F) == 0x8B20001F ||
         (instruction & 0xFF80001F) == 0x9200001F || (instruction & 0x3A8003E0) == 0x288003E0;
}

/// Returns the rule for code that has no frame, and has its caller's stack pointer in a register.
UnwindInfo frameless_with_stack_in(std::uint8_t reg) {
  UnwindInfo info = frame_of_bytes(0, false);
  info.rule.cfa_register = reg;
  return info;
}

std::uint64_t unsigned_link(const native::Registers& registers, const native::StackCopy& stack) {
  return registers.get(arm::kLr).value_or(0) &
         native::return_address_mask(native::Arch::aarch64, stack.start());
}

/// Returns whether the frame pointer belongs to the interrupted code. Code with a frame has stored
/// the link register there, and changes that register only by calls of its own.
bool has_linked_frame(const CodeBlob& blob, const native::Registers& registers,
                      const native::StackCopy& stack) {
  const std::uint64_t link = unsigned_link(registers, stack);
  const std::uint64_t stored = stack.word_at(registers.get(arm::kFp).value_or(0) + 8).value_or(0);
  return (stored & native::return_address_mask(native::Arch::aarch64, stack.start())) == link ||
         (link >= blob.range.start && link < blob.range.end);
}

bool comes_before_branch(std::string_view next, std::uint32_t wanted) {
  for (std::size_t at = 0; at < next.size(); at += arm::kInstructionBytes) {
    if (arm::instruction_at(next, at) == wanted) return true;
    if (arm::always_branches(arm::instruction_at(next, at))) break;
  }
  return false;
}

/// An interpreted method ends with `and sp, REGISTER, #-16` and `ret`. Returns the register that
/// has the caller's stack pointer if `next` leads straight to that `ret`.
std::optional<std::uint8_t> register_moved_to_sp(std::string_view next) {
  std::uint8_t source = arm::kSp;
  for (std::size_t at = 0; at < next.size(); at += arm::kInstructionBytes) {
    const std::uint32_t instruction = arm::instruction_at(next, at);
    if (arm::is_return(instruction)) return source;
    if (arm::always_branches(instruction)) break;
    if ((instruction & 0xFFFFFC1F) == 0x927CEC1F) source = instruction >> 5 & 31;
  }
  return std::nullopt;
}

UnwindInfo rule_in_interpreter(const CodeBlob& blob, const native::Registers& registers,
                               const native::StackCopy& stack, const native::ProcessMemory& memory,
                               std::string_view next, std::uint8_t sender_register) {
  const std::optional<std::uint8_t> restored = register_moved_to_sp(next);
  if (!has_linked_frame(blob, registers, stack)) {
    // Compiled code or a stub has made the call, unless the link register holds a temporary value.
    const std::uint64_t call = unsigned_link(registers, stack) - arm::kInstructionBytes;
    if (arm::is_call(memory.value<std::uint32_t>(call).value_or(0)))
      return frameless_with_stack_in(restored.value_or(sender_register));
  }
  if (restored && arm::instruction_at(next, 0) == arm::kPopFrameRecord)
    return interpreted_frame({{DW_OP_bregx, *restored}});
  // A new frame sets the frame pointer a few instructions before it stores the caller's stack
  // pointer: see `generate_fixed_frame`.
  constexpr std::uint64_t kFixedFrameBytes = 80;
  const std::uint32_t store = 0xA90403FF | sender_register << 10U;  // stp xzr, SENDER, [sp, #64]
  const bool is_new = registers.get(arm::kFp) == stack.start() + kFixedFrameBytes &&
                      comes_before_branch(next, store);
  return is_new ? interpreted_frame({{DW_OP_bregx, sender_register}}) : rule_at_call(blob);
}

/// An adapter from compiled to interpreted code pushes and pops one pair of registers in its entry
/// barrier. It then copies sp to `sender_register`, and lowers sp to make room for the arguments.
/// Other adapters and dispatch stubs leave a compiled caller's stack pointer alone.
UnwindInfo rule_in_dispatch(std::uint64_t pc, const native::ProcessMemory& memory,
                            std::uint8_t sender_register) {
  constexpr std::uint64_t kAround = 256;
  constexpr std::uint32_t kWithoutPair = 0xFFFF83E0;
  const std::string code = memory.bytes(pc - kAround, 2 * kAround).value_or("");
  bool has_popped = false;
  for (std::size_t end = code.size() / 2; end > 0; end -= arm::kInstructionBytes) {
    const std::uint32_t done = arm::instruction_at(code, end - arm::kInstructionBytes);
    if (done == (0x910003E0U | sender_register))  // mov SENDER, sp
      return frameless_with_stack_in(sender_register);
    if (!has_popped && (done & kWithoutPair) == (arm::kPushFrameRecord & kWithoutPair))
      return frame_of_bytes(16, false);
    if (arm::always_branches(done)) break;
    has_popped |= moves_stack_pointer(done);
  }
  // A collector's barrier can put branches between the push and the pop.
  for (std::size_t at = kAround; at < code.size(); at += arm::kInstructionBytes) {
    const std::uint32_t next = arm::instruction_at(code, at);
    if ((next & kWithoutPair) == (arm::kPopFrameRecord & kWithoutPair))
      return frame_of_bytes(16, false);
    if (arm::always_branches(next) || moves_stack_pointer(next)) break;
  }
  return frame_of_bytes(0, false);
}

/// A prologue probes the stack, and then either lowers sp and stores the frame record, or pushes
/// the record and lowers sp: see `MacroAssembler::build_frame`. `done` is the part that has run.
UnwindInfo rule_in_prologue(const CodeBlob& blob, std::string_view done) {
  std::uint32_t bytes = 0;
  bool has_record = false;
  for (std::size_t at = 0; at < done.size(); at += arm::kInstructionBytes) {
    const std::uint32_t instruction = arm::instruction_at(done, at);
    const bool stores_record = (instruction & 0xFF407FFF) == 0xA9007BFD;  // stp x29, x30, [sp...
    has_record |= stores_record;
    if (moves_stack_pointer(instruction)) bytes = stores_record ? 16 : blob.frame_bytes;
  }
  return frame_of_bytes(bytes, has_record);
}

/// Only a poll for safepoints or a check for an exception lies between the end of a frame and
/// `ret`.
bool has_left_its_frame(std::string_view next) {
  for (std::size_t at = 0; at < next.size(); at += arm::kInstructionBytes) {
    const std::uint32_t instruction = arm::instruction_at(next, at);
    if (arm::always_branches(instruction)) return arm::is_return(instruction);
    if (moves_stack_pointer(instruction)) break;
  }
  return false;
}

/// A call into the interpreter passes the caller's stack pointer in `kSenderRegister`.
template <std::uint8_t kSenderRegister>
UnwindInfo rule_when_interrupted(const CodeBlob& blob, const native::Registers& registers,
                                 const native::StackCopy& stack,
                                 const native::ProcessMemory& memory) {
  constexpr std::uint64_t kLongestPrologue = 128;
  const std::uint64_t pc = registers.get(arm::kPc).value_or(0);
  if (blob.kind == CodeBlob::Kind::dispatch) return rule_in_dispatch(pc, memory, kSenderRegister);
  if (blob.frame_bytes != 0 && pc < blob.frame_complete) {
    const std::uint64_t length = pc > blob.entry ? std::min(pc - blob.entry, kLongestPrologue) : 0;
    const std::optional<std::string> done = memory.bytes(blob.entry, length);
    return done ? rule_in_prologue(blob, *done) : rule_at_call(blob);
  }
  const std::string code =
      memory.bytes(pc - arm::kInstructionBytes, arm::kInstructionBytes + kLookAhead).value_or("");
  if (code.empty()) return rule_at_call(blob);
  const std::string_view next = std::string_view(code).substr(arm::kInstructionBytes);
  if (blob.kind == CodeBlob::Kind::interpreter)
    return rule_in_interpreter(blob, registers, stack, memory, next, kSenderRegister);
  const std::uint32_t instruction = arm::instruction_at(next, 0);
  if (instruction == arm::kPopFrameRecord ||
      (instruction == arm::kSetFramePointer &&
       arm::instruction_at(code, 0) == arm::kPushFrameRecord))
    return frame_of_bytes(16, true);
  // Many stubs are leaf functions without a frame.
  const bool has_frame = !has_left_its_frame(next) &&
                         (blob.frame_bytes != 0 || has_linked_frame(blob, registers, stack));
  return has_frame ? rule_at_call(blob) : frame_of_bytes(0, false);
}

}  // namespace on_aarch64
}  // namespace

JvmCpu jvm_on_aarch64(int version) {
  // An expression stack has at most 65,535 words.
  constexpr std::uint64_t kLargestExpressionStack = 1U << 19U;
  return {.arch = native::Arch::aarch64,
          .bytecode_register = 22,
          .bytecode_slot = version == 8 ? 56U : 72U,
          .locals_slot = version == 8 ? 48U : 64U,
          .max_callers_stack_below = kLargestExpressionStack,
          .rule_at_call = on_aarch64::rule_at_call,
          .rule_when_interrupted = version >= 20 ? on_aarch64::rule_when_interrupted<19>
                                                 : on_aarch64::rule_when_interrupted<13>};
}

}  // namespace stackwire::runtimes::hotspot
