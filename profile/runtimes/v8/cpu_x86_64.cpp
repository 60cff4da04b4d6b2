#include "profile/native/unwind/x86.h"
#include "profile/runtimes/v8/cpu.h"

namespace stackwire::runtimes {
namespace {

/// Returns the distance of the return address from the stack pointer, if the code has no frame.
std::optional<std::uint64_t> x86_return_slot(const V8CodeWindow& code) {
  const std::size_t at = code.interrupted;
  if (code.is_at_start && code.baseline_prologue) {
    // The first call of baseline code goes to the builtin that makes its frame.
    if (at < *code.baseline_prologue && at <= code.bytes.find('\xE8')) return 0;
  } else if (code.is_at_start) {
    const std::size_t push = code.bytes.find("\x55\x48\x89\xE5");  // push rbp; mov rbp, rsp
    if (push != std::string_view::npos && at <= push + 1) return at <= push ? 0 : 8;
  }
  // After `mov rsp, rbp; pop rbp`, only the arguments are dropped before the `ret`.
  constexpr std::string_view kLeave = "\x48\x8B\xE5\x5D";
  constexpr std::size_t kLongestEpilogue = 10;
  const std::size_t leave = code.bytes.substr(0, at).rfind(kLeave);
  if (leave != std::string_view::npos && at - leave - kLeave.size() <= kLongestEpilogue) {
    const std::string_view since = code.bytes.substr(leave, at - leave);
    if (since.find_first_of("\xC2\xC3") == std::string_view::npos) return 0;
  }
  return std::nullopt;
}

std::optional<std::uint64_t> x86_frameless_return_address(const V8CodeWindow& code,
                                                          const V8Sample& sample) {
  const std::optional<std::uint64_t> slot = x86_return_slot(code);
  if (!slot) return std::nullopt;
  return sample.stack.word_at(sample.stack.start() + *slot).value_or(0);
}

/// The return address is on top of the stack, or under the frame pointer that was just pushed.
std::optional<std::uint64_t> x86_leaf_return_address(const V8Sample& sample) {
  const native::StackCopy& stack = sample.stack;
  const std::uint64_t frame = sample.registers.get(native::x86::kRbp).value_or(0);
  const std::uint64_t top = stack.start() + (stack.word_at(stack.start()) == frame ? 8 : 0);
  return top < frame ? stack.word_at(top) : std::nullopt;
}

std::uint64_t x86_variable_of_getter(std::string_view code, std::uint64_t address) {
  const std::size_t load = code.find("\x48\x8B\x05");  // mov rax, [rip + DISTANCE]
  if (load == std::string_view::npos) return 0;
  return address + load + 7 + native::load<std::int32_t>(code, load + 3).value_or(0);
}

}  // namespace

V8Cpu v8_on_x86_64() {
  return {.arch = native::Arch::x86_64,
          .closure_register = native::x86::kRdi,
          .bytecode_register = native::x86::kR12,
          .bytecode_offset_register = native::x86::kR9,
          .frameless_return_address = x86_frameless_return_address,
          .leaf_return_address = x86_leaf_return_address,
          .ends_in_call = native::ends_in_x86_call,
          .variable_of_getter = x86_variable_of_getter};
}

}  // namespace stackwire::runtimes
