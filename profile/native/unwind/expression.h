#pragma once

#include "profile/native/unwind/rule.h"

namespace stackwire::native {

struct Evaluated {
  std::uint64_t number = 0;
  /// Otherwise the number is the address of the value.
  bool is_value = false;
};

/// Runs a DWARF expression of call frame information. Nothing if it needs a register or memory
/// that the sample lacks, or branches, which compilers' and libc's tables never do.
std::optional<Evaluated> evaluate(const Expression& expression, const Registers& registers,
                                  const StackCopy& stack, std::uint64_t cfa);

}  // namespace stackwire::native
