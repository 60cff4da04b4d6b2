#include "profile/native/unwind/rule.h"
#include <algorithm>

namespace stackwire::native {
namespace {

[[gnu::noinline]] bool apply_general(const UnwindRule::General& rule, const ArchTraits& arch,
                                     const StackCopy& stack, Registers& registers) {
  const Registers callee = registers;
  const std::optional<Evaluated> cfa = evaluate(rule.cfa, callee, stack, 0);
  if (!cfa) return false;
  registers.set(arch.stack_pointer, cfa->number);
  for (const auto& [reg, expression] : rule.registers) {
    const std::optional<Evaluated> result = evaluate(expression, callee, stack, cfa->number);
    registers.set(reg, !result            ? std::nullopt
                       : result->is_value ? result->number
                                          : stack.word_at(result->number));
  }
  return true;
}

}  // namespace

bool apply(const UnwindRule& rule, const ArchTraits& arch, const StackCopy& stack,
           Registers& registers, bool only_essential) {
  if (rule.kind == UnwindRule::Kind::general) {
    return apply_general(*rule.general, arch, stack, registers);
  }
  const std::optional<std::uint64_t> base = registers.get(rule.cfa_register);
  if (!base) return false;
  const std::uint64_t cfa = *base + rule.cfa_offset;
  const std::uint64_t callee_stack_pointer = registers.get(arch.stack_pointer).value_or(0);
  registers.set(arch.stack_pointer, cfa);
  const std::size_t count =
      only_essential ? std::min(rule.essential_count, rule.saved_count) : rule.saved_count;
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint64_t slot = cfa + rule.saved[i].cfa_offset;
    // In an epilogue, the tables still name the slots of registers that were already popped. Those
    // lie below the stack pointer, and the register itself has the value.
    if (slot >= callee_stack_pointer) registers.set(rule.saved[i].reg, stack.word_at(slot));
  }
  return true;
}

}  // namespace stackwire::native
