#include "profile/runtimes/cpython/cpu.h"

#include <algorithm>

#include "profile/base/text.h"
#include "profile/native/unwind/x86.h"

namespace stackwire::runtimes::cpython {
namespace {

/// The trampoline of 3.12 and 3.13 keeps no frame pointer.
const native::UnwindInfo* x86_trampoline_at(const native::ProcessMemory& memory,
                                            std::uint64_t address) {
  static const native::UnwindInfo kTrampoline{native::x86_frame_rule(16)};
  // sub $8, %rsp; call *%rcx
  constexpr std::string_view kUpToTheCall = "\x48\x83\xec\x08\xff\xd1";
  return memory.bytes(address + 1 - kUpToTheCall.size(), kUpToTheCall.size()) == kUpToTheCall
             ? &kTrampoline
             : nullptr;
}

/// The JIT's code has neither unwind tables nor frame pointers. This class searches the stack for
/// the evaluator that called it, and unwinds again from there.
class JitUnwinder {
 public:
  JitUnwinder(std::string_view interpreter, const native::UnwoundStack& machine)
      : interpreter_(interpreter),
        bytes_(machine.copy),
        copy_(machine.frames.front().stack_pointer, machine.copy, 8),
        code_(machine.code) {}

  /// Returns the stack from the evaluator that has called the generated code of `frame`. `anchor`
  /// lies in that evaluator's frame. Returns nothing if the code is some other JIT's, which C has
  /// called.
  std::optional<MachineStack> callers_of(const native::WalkedFrame& frame, std::uint64_t anchor) {
    constexpr std::uint64_t kLargestJitFrame = 1024;
    bool has_passed_other_file = false;
    for (std::uint64_t slot = frame.stack_pointer;
         slot < anchor && slot - frame.stack_pointer < kLargestJitFrame; slot += 8) {
      const Function* caller = caller_at(slot);
      if (caller == nullptr) continue;
      if (!is_interpreter(caller)) {
        // It may be left over from an earlier call, or be that of a library with its own JIT.
        has_passed_other_file = true;
      } else if (!has_passed_other_file || caller->name == "_PyJIT_Entry" ||
                 has_shim_below(slot, frame.stack_pointer)) {
        if (auto callers = unwind_from(slot, evaluator_frame_pointer(frame, slot, anchor), anchor))
          return callers;
      }
    }
    return std::nullopt;
  }

 private:
  [[nodiscard]] bool is_interpreter(const Function* function) const {
    return function != nullptr && file_name(function->library) == interpreter_;
  }

  /// Returns the call that would have pushed the word at `slot`.
  [[nodiscard]] native::ProcessAddress call_at(std::uint64_t slot) const {
    return native::ProcessAddress{copy_.word_at(slot).value_or(0) - 1};
  }

  /// Returns null unless the word is a return address in a file.
  const Function* caller_at(std::uint64_t slot) {
    const Function* function = code_.function_at(call_at(slot));
    const native::UnwindInfo* info =
        function != nullptr ? code_.unwind_info(call_at(slot)) : nullptr;
    return info != nullptr && info->follows_call ? function : nullptr;
  }

  /// In 3.13 and 3.14 the evaluator calls a generated shim, which saves five to seven registers and
  /// then calls the compiled code: Tools/jit/shim.c.
  bool has_shim_below(std::uint64_t slot, std::uint64_t lowest) {
    return std::ranges::any_of(std::array<std::uint64_t, 2>{48, 64}, [&](std::uint64_t distance) {
      const native::ProcessAddress call = call_at(slot - distance);
      return slot - lowest >= distance && code_.function_at(call) == nullptr &&
             code_.unwind_info(call) != nullptr;
    });
  }

  /// If the evaluator has a frame pointer, that is still in the register, or the generated code has
  /// saved it below `slot`. It is the nearest address above the anchor among those.
  [[nodiscard]] std::optional<std::uint64_t> evaluator_frame_pointer(
      const native::WalkedFrame& frame, std::uint64_t slot, std::uint64_t anchor) {
    std::optional<std::uint64_t> nearest;
    const auto consider = [&](std::uint64_t word) {
      // A frame pointer points just below a return address.
      if (word > anchor && word < nearest.value_or(UINT64_MAX) && caller_at(word + 8) != nullptr)
        nearest = word;
    };
    consider(frame.frame_pointer);
    for (std::uint64_t at = frame.stack_pointer; at < slot; at += 8)
      consider(copy_.word_at(at).value_or(0));
    return nearest;
  }

  /// Returns nothing unless the return address at `slot` leads straight to the frame that holds
  /// `anchor`.
  std::optional<MachineStack> unwind_from(std::uint64_t slot,
                                          std::optional<std::uint64_t> frame_pointer,
                                          std::uint64_t anchor) {
    native::Registers registers;
    registers.set(native::x86::kRip, raw(call_at(slot)));
    registers.set(native::x86::kRsp, slot + 8);
    registers.set(native::x86::kRbp, frame_pointer);
    MachineStack stack;
    stack.truncated =
        unwind(native::Arch::x86_64, registers, bytes_.substr(slot + 8 - copy_.start()), code_,
               stack.frames) != native::StackEnd::root;
    // Between the two lie at most the shim of 3.15 and a function of the tail-calling interpreter.
    constexpr std::size_t kMostFramesBetween = 2;
    for (std::size_t i = 0; i <= kMostFramesBetween && i + 2 < stack.frames.size(); ++i) {
      if (!is_interpreter(code_.function_at(stack.frames[i].address))) break;
      if (stack.frames[i + 1].stack_pointer <= anchor) continue;
      stack.frames.erase(stack.frames.begin(),
                         stack.frames.begin() + static_cast<std::ptrdiff_t>(i));
      return stack;
    }
    return std::nullopt;
  }

  std::string_view interpreter_;
  std::string_view bytes_;
  native::StackCopy copy_;
  native::MachineCode& code_;
};

MachineStack unwind_past_x86_jit(const PythonStack& python, std::string_view interpreter,
                                 const native::UnwoundStack& machine) {
  MachineStack stack{{machine.frames.begin(), machine.frames.end()}, machine.truncated};
  if (stack.frames.empty()) return stack;
  JitUnwinder unwinder(interpreter, machine);
  auto run = python.runs.begin();
  for (std::size_t i = 0; i < stack.frames.size(); ++i) {
    const native::WalkedFrame frame = stack.frames[i];
    // With -X perf, a generated trampoline calls each evaluator, and so lies just above an anchor.
    bool is_above_evaluator = false;
    for (; run != python.runs.end() && run->anchor < frame.stack_pointer; ++run)
      is_above_evaluator = true;
    if (run == python.runs.end()) break;
    if (is_above_evaluator || machine.code.function_at(frame.address) != nullptr) continue;
    if (std::optional<MachineStack> callers = unwinder.callers_of(frame, run->anchor)) {
      stack.frames.resize(i);
      stack.frames.insert(stack.frames.end(), callers->frames.begin(), callers->frames.end());
      stack.truncated = callers->truncated;
    }
  }
  return stack;
}

}  // namespace

PythonCpu python_on_x86_64() {
  return {.glibc_tid_offset = 0x2d0,
          .trampoline_at = x86_trampoline_at,
          .unwind_past_jit = unwind_past_x86_jit};
}

}  // namespace stackwire::runtimes::cpython
