#include <dwarf.h>

#include <algorithm>

#include "profile/native/unwind/x86.h"
#include "profile/runtimes/hotspot/cpu.h"

namespace stackwire::runtimes::hotspot {
namespace {
namespace on_x86_64 {

namespace x86 = native::x86;
using native::UnwindInfo;
using native::UnwindRule;

constexpr std::string_view kPushRbp = "\x55";
constexpr std::string_view kPopRbp = "\x5d";
constexpr std::string_view kReturn = "\xc3";
constexpr std::string_view kMoveRspToRbp = "\x48\x8b\xec";

UnwindInfo frame_of_bytes(std::uint32_t bytes, bool has_saved_rbp) {
  UnwindRule rule = native::x86_frame_rule(static_cast<std::int32_t>(bytes));
  if (has_saved_rbp) rule.add_saved(x86::kRbp, -16);
  return {rule};
}

/// An interpreted method moves the return address to make room for its variables, so its caller's
/// stack pointer is stored apart.
UnwindInfo interpreted_frame(native::Expression callers_stack) {
  const auto above_rbp = [](std::uint64_t bytes) {
    return native::Expression{{DW_OP_breg0 + x86::kRbp, bytes}};
  };
  return {{.kind = UnwindRule::Kind::general,
           .return_register = x86::kRip,
           .general = std::make_shared<const UnwindRule::General>(UnwindRule::General{
               std::move(callers_stack), {{x86::kRbp, above_rbp(0)}, {x86::kRip, above_rbp(8)}}})}};
}

/// Compiled code ends with `add rsp`, `pop rbp`, a poll for safepoints and `ret`. `done` is the
/// last byte that has run.
bool has_left_its_frame(std::string_view done, std::string_view next) {
  const auto is_last = [&](std::string_view opcode, std::size_t length) {
    return next.starts_with(opcode) && next.substr(length).starts_with(kReturn);
  };
  // The poll is `test eax, [rip+N]` in 8, `mov r10, [r15+N]` and `test eax, [r10]` in 11, and
  // `cmp rsp, [r15+N]` and `ja` from 16 on.
  return next.starts_with(kReturn) || is_last("\x85\x05", 6) ||
         (done == kPopRbp && (next.starts_with("\x4d\x8b\x97") || next.starts_with("\x49\xba"))) ||
         is_last("\x41\x85\x02", 3) || next.starts_with("\x49\x3b\xa7") ||
         next.starts_with("\x49\x3b\x67") || is_last("\x0f\x87", 6);
}

/// A prologue is a probe of the stack, `push rbp` and `sub rsp`, or else `sub rsp` and a `mov` of
/// rbp into the frame. `done` is the part that has run.
UnwindInfo rule_in_prologue(const CodeBlob& blob, std::string_view done, std::string_view next) {
  if (done.find("\x48\x83\xec") != std::string_view::npos ||
      done.find("\x48\x81\xec") != std::string_view::npos) {
    const bool is_saving_rbp =
        next.starts_with("\x48\x89\x6c\x24") || next.starts_with("\x48\x89\xac\x24");
    return frame_of_bytes(blob.frame_bytes, !is_saving_rbp);
  }
  const bool has_pushed = done.ends_with(kPushRbp) || done.ends_with(kMoveRspToRbp);
  return frame_of_bytes(has_pushed ? 16 : 8, has_pushed);
}

UnwindInfo rule_at_call(const CodeBlob& blob) {
  static const UnwindInfo interpreted =
      interpreted_frame({{DW_OP_breg0 + x86::kRbp, 0 - kCallersStackSlot}, {DW_OP_deref}});
  if (blob.kind == CodeBlob::Kind::interpreter) return interpreted;
  return blob.frame_bytes == 0 ? UnwindInfo{} : frame_of_bytes(blob.frame_bytes, true);
}

UnwindInfo rule_when_interrupted(const CodeBlob& blob, const native::Registers& registers,
                                 const native::StackCopy& /*stack*/,
                                 const native::ProcessMemory& memory) {
  constexpr std::uint64_t kLongestPrologue = 128;
  if (blob.kind == CodeBlob::Kind::dispatch) return frame_of_bytes(8, false);
  if (blob.kind == CodeBlob::Kind::interpreter) {
    // r13 brings the caller's stack pointer, which is the first thing that the new frame stores.
    const bool is_new = registers.get(x86::kRbp) == registers.get(x86::kRsp);
    return is_new ? interpreted_frame({{DW_OP_breg0 + x86::kR13}}) : rule_at_call(blob);
  }
  const std::uint64_t pc = registers.get(x86::kRip).value_or(0);
  const bool is_in_prologue = blob.frame_bytes != 0 && pc < blob.frame_complete;
  const std::uint64_t before = !is_in_prologue   ? 1
                               : pc > blob.entry ? std::min(pc - blob.entry, kLongestPrologue)
                                                 : 0;
  const std::optional<std::string> code = memory.bytes(pc - before, before + 8);
  if (!code) return rule_at_call(blob);
  const std::string_view done = std::string_view(*code).substr(0, before);
  const std::string_view next = std::string_view(*code).substr(before);
  if (is_in_prologue) return rule_in_prologue(blob, done, next);
  if (has_left_its_frame(done, next)) return frame_of_bytes(8, false);
  if (next.starts_with(kPopRbp) || (done == kPushRbp && next.starts_with(kMoveRspToRbp)))
    return frame_of_bytes(16, true);
  return blob.frame_bytes == 0 && next.starts_with(kPushRbp) ? frame_of_bytes(8, false)
                                                             : rule_at_call(blob);
}

}  // namespace on_x86_64
}  // namespace

JvmCpu jvm_on_x86_64(int version) {
  return {.arch = native::Arch::x86_64,
          .bytecode_register = native::x86::kR13,
          .bytecode_slot = version == 8 ? 56U : 64U,
          .locals_slot = version == 8 ? 48U : 56U,
          .rule_at_call = on_x86_64::rule_at_call,
          .rule_when_interrupted = on_x86_64::rule_when_interrupted};
}

}  // namespace stackwire::runtimes::hotspot
