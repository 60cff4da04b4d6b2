#pragma once

#include <memory>
#include <vector>

#include "profile/native/machine/arch.h"
#include "profile/native/machine/byte_reader.h"

namespace stackwire::native {

/// The copied part of a thread's stack.
class StackCopy {
 public:
  StackCopy(std::uint64_t start, std::string_view bytes, std::uint8_t word_bytes)
      : start_(start), bytes_(bytes), word_bytes_(word_bytes) {}

  [[nodiscard]] std::optional<std::uint64_t> word_at(std::uint64_t address) const {
    if (word_bytes_ == 8) return load<std::uint64_t>(bytes_, address - start_);
    return load<std::uint32_t>(bytes_, address - start_);
  }
  [[nodiscard]] std::uint64_t start() const { return start_; }

 private:
  std::uint64_t start_;
  std::string_view bytes_;
  std::uint8_t word_bytes_;
};

struct ExpressionOp {
  std::uint8_t code = 0;
  std::uint64_t first = 0;
  std::uint64_t second = 0;
};
using Expression = std::vector<ExpressionOp>;

/// How to get from a frame at one address to its caller's. The canonical frame address (CFA) is
/// the caller's stack pointer, and saved registers are found from it. See section 6.4 of
/// https://dwarfstd.org/doc/DWARF5.pdf.
struct UnwindRule {
  enum class Kind : std::uint8_t {
    none,       ///< No table covers the address.
    root,       ///< The table says that there is no caller.
    elsewhere,  ///< The caller's frame lies on another stack, which was not copied.
    offsets,    ///< The CFA is a register plus an offset, as in nearly all code.
    general,    ///< DWARF expressions, as in PLT entries, realigned stacks and signal frames.
  };
  struct Saved {
    std::uint8_t reg = 0;
    std::int32_t cfa_offset = 0;
  };
  struct General {
    Expression cfa;
    std::vector<std::pair<std::uint8_t, Expression>> registers;
  };

  Kind kind = Kind::none;
  /// The frame is a signal handler's trampoline. The code below it was interrupted and made no
  /// call, so its address is that of the instruction to run next, and not a return address.
  bool signal_frame = false;
  /// The register that holds the caller's address, once the saved ones are restored.
  std::uint8_t return_register = 0;
  std::uint8_t cfa_register = 0;
  std::uint8_t saved_count = 0;
  /// This many entries at the start of `saved` are enough to find the caller, if the caller's own
  /// rule uses only the stack and frame pointers.
  std::uint8_t essential_count = 12;
  std::int32_t cfa_offset = 0;
  std::array<Saved, 12> saved{};
  std::shared_ptr<const General> general;

  void add_saved(std::uint8_t reg, std::int32_t offset) {
    if (saved_count < saved.size()) saved[saved_count++] = {reg, offset};
  }
};

/// Turns a frame's registers into its caller's. Returns false if the CFA is unknown. A register
/// whose value lies beyond the copy becomes unknown.
bool apply(const UnwindRule& rule, const ArchTraits& arch, const StackCopy& stack,
           Registers& registers, bool only_essential = false);

struct Evaluated {
  std::uint64_t number = 0;
  /// True if the result is the value itself, and false if it is the address where that is stored.
  bool is_value = false;
};

/// Runs a DWARF expression of call frame information. Returns nothing if it needs a register or
/// memory that the sample lacks, or branches, which compilers' and libc's tables never do.
std::optional<Evaluated> evaluate(const Expression& expression, const Registers& registers,
                                  const StackCopy& stack, std::uint64_t cfa);

}  // namespace stackwire::native
