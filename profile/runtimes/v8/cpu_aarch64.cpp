#include "profile/native/unwind/aarch64.h"
#include "profile/runtimes/v8/cpu.h"

namespace stackwire::runtimes {
namespace {

namespace arm = native::aarch64;

/// Every tier sets the frame pointer in the function's own code, before its first call.
bool is_before_aarch64_frame(const V8CodeWindow& code) {
  for (std::size_t at = 0; code.is_at_start && at < code.bytes.size();
       at += arm::kInstructionBytes) {
    if (arm::instruction_at(code.bytes, at) == arm::kSetFramePointer) return code.interrupted <= at;
  }
  return false;
}

/// After the frame record is popped, the code only authenticates its return address and drops its
/// arguments, and then returns.
bool is_after_aarch64_frame(const V8CodeWindow& code) {
  for (std::size_t end = code.interrupted; end >= arm::kInstructionBytes;
       end -= arm::kInstructionBytes) {
    const std::uint32_t done = arm::instruction_at(code.bytes, end - arm::kInstructionBytes);
    if (done == arm::kPopFrameRecord) return true;
    if (arm::always_branches(done)) break;
  }
  return false;
}

std::optional<std::uint64_t> aarch64_leaf_return_address(const V8Sample& sample) {
  return sample.registers.get(arm::kLr);
}

std::optional<std::uint64_t> aarch64_frameless_return_address(const V8CodeWindow& code,
                                                              const V8Sample& sample) {
  if (!is_before_aarch64_frame(code) && !is_after_aarch64_frame(code)) return std::nullopt;
  return aarch64_leaf_return_address(sample);
}

bool ends_in_aarch64_call(std::string_view code) {
  return arm::is_call(arm::instruction_at(code, code.size() - arm::kInstructionBytes));
}

/// The getter is `adrp x0, PAGE; ldr x0, [x0, #OFFSET]`, perhaps after `bti` or `paciasp`.
std::uint64_t aarch64_variable_of_getter(std::string_view code, std::uint64_t address) {
  for (std::size_t at = 0; at < code.size(); at += arm::kInstructionBytes) {
    const std::uint32_t adrp = arm::instruction_at(code, at);
    const std::uint32_t load = arm::instruction_at(code, at + arm::kInstructionBytes);
    if ((adrp & 0x9F000000) != 0x90000000 || (load & 0xFFC00000) != 0xF9400000) continue;
    // `adrp` counts in units of 4 KiB whatever the page size is. Its signed count is in two fields.
    const std::int64_t units = (static_cast<std::int32_t>(adrp << 8) >> 13) * 4 +
                               static_cast<std::int32_t>(adrp >> 29 & 3);
    return ((address + at) / 4096 + units) * 4096 + std::uint64_t{load >> 10 & 0xFFF} * 8;
  }
  return 0;
}

}  // namespace

V8Cpu v8_on_aarch64() {
  return {.arch = native::Arch::aarch64,
          .closure_register = 1,
          .bytecode_register = 20,
          .bytecode_offset_register = 19,
          .frameless_return_address = aarch64_frameless_return_address,
          .leaf_return_address = aarch64_leaf_return_address,
          .ends_in_call = ends_in_aarch64_call,
          .variable_of_getter = aarch64_variable_of_getter};
}

}  // namespace stackwire::runtimes
