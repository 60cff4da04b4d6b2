#include <dwarf.h>

#include "profile/native/unwind/rule.h"

namespace stackwire::native {
namespace {

using Word = std::optional<std::uint64_t>;

Word combine(std::uint8_t code, std::uint64_t left, std::uint64_t right) {
  const auto order = static_cast<std::int64_t>(left) <=> static_cast<std::int64_t>(right);
  switch (code) {
    case DW_OP_plus: return left + right;
    case DW_OP_minus: return left - right;
    case DW_OP_mul: return left * right;
    case DW_OP_and: return left & right;
    case DW_OP_or: return left | right;
    case DW_OP_xor: return left ^ right;
    case DW_OP_shl: return right < 64 ? left << right : 0;
    case DW_OP_shr: return right < 64 ? left >> right : 0;
    case DW_OP_eq: return std::is_eq(order);
    case DW_OP_ne: return std::is_neq(order);
    case DW_OP_lt: return std::is_lt(order);
    case DW_OP_le: return std::is_lteq(order);
    case DW_OP_gt: return std::is_gt(order);
    case DW_OP_ge: return std::is_gteq(order);
    default: return std::nullopt;
  }
}

class ExpressionMachine {
 public:
  ExpressionMachine(const Registers& registers, const StackCopy& stack, std::uint64_t cfa)
      : registers_(registers), stack_(stack), cfa_(cfa) {}

  std::optional<Evaluated> run(const Expression& expression) {
    bool is_value = false;
    for (const ExpressionOp& op : expression) {
      if (op.code == DW_OP_drop) {
        pop();
        continue;
      }
      is_value = op.code == DW_OP_stack_value || op.code == DW_OP_regx;
      const Word result = result_of(op);
      if (!result || depth_ == values_.size()) return std::nullopt;
      values_[depth_++] = *result;
    }
    const Word top = pop();
    return top ? std::optional(Evaluated{*top, is_value}) : std::nullopt;
  }

 private:
  Word pop() { return depth_ == 0 ? std::nullopt : Word(values_[--depth_]); }

  static Word plus(Word base, std::uint64_t offset) {
    return base ? Word(*base + offset) : std::nullopt;
  }

  /// Pops the operands, and gives what is to be pushed.
  Word result_of(const ExpressionOp& op) {
    if (op.code >= DW_OP_lit0 && op.code <= DW_OP_lit31) return op.code - DW_OP_lit0;
    if (op.code >= DW_OP_const1u && op.code <= DW_OP_consts) return op.first;
    if (op.code >= DW_OP_breg0 && op.code <= DW_OP_breg31) {
      return plus(registers_.get(op.code - DW_OP_breg0), op.first);
    }
    if (op.code == DW_OP_bregx) return plus(registers_.get(op.first), op.second);
    if (op.code == DW_OP_regx) return registers_.get(op.first);
    if (op.code == DW_OP_call_frame_cfa) return cfa_;
    if (op.code == DW_OP_dup) return depth_ == 0 ? std::nullopt : Word(values_[depth_ - 1]);
    const Word top = pop();
    if (!top || op.code == DW_OP_stack_value) return top;
    if (op.code == DW_OP_plus_uconst) return *top + op.first;
    if (op.code == DW_OP_deref) return stack_.word_at(*top);
    const Word below = pop();
    return below ? combine(op.code, *below, *top) : std::nullopt;
  }

  const Registers& registers_;
  const StackCopy& stack_;
  std::uint64_t cfa_;
  std::array<std::uint64_t, 16> values_{};
  std::size_t depth_ = 0;
};

}  // namespace

std::optional<Evaluated> evaluate(const Expression& expression, const Registers& registers,
                                  const StackCopy& stack, std::uint64_t cfa) {
  return ExpressionMachine(registers, stack, cfa).run(expression);
}

}  // namespace stackwire::native
