#include "profile/native/unwind/x86_frames.h"

#include <boost/unordered/unordered_flat_set.hpp>
#include <deque>
#include <ranges>
#include <tuple>
#include <utility>

#include "profile/native/unwind/x86.h"
#include "profile/native/unwind/x86_decoder.h"

namespace stackwire::native {
namespace {

using X86Kind = X86Instruction::Kind;
using X86Register = X86Instruction::Register;

/// The value that a register had where a path began, plus an offset. `other` means unknown.
struct PathValue {
  X86Register base = X86Register::other;
  std::int64_t offset = 0;
  /// Whether it is the word at that address instead.
  bool is_loaded = false;

  bool operator==(const PathValue&) const = default;
  [[nodiscard]] PathValue plus(std::int64_t bytes) const {
    return is_loaded ? PathValue{} : PathValue{base, offset + bytes};
  }
};

/// One way through the code, and what it has done to the stack.
struct CodePath {
  /// An offset in the code.
  std::uint64_t position = 0;
  PathValue rsp{X86Register::rsp};
  PathValue rbp{X86Register::rbp};
  /// Where rbp was first pushed, and its value then.
  std::optional<std::pair<PathValue, PathValue>> pushed_rbp;
  /// A bit for each remainder, modulo 16, that the stack pointer's offset has had at a call.
  std::uint16_t call_alignments = 0;
  /// Whether the stack has shrunk since the last branch or call, as it does before a tail call.
  bool is_in_epilogue = false;

  /// The ABI aligns the stack to 16 bytes at each call, and so also at the call of this function.
  /// A path that has run past a call that never returns, into the next function, breaks that.
  [[nodiscard]] bool is_aligned_with(PathValue cfa) const {
    return cfa.base != X86Register::rsp || (call_alignments & ~(1U << (cfa.offset & 15))) == 0;
  }

  void pop(X86Register to) {
    if (to == X86Register::rbp) {
      const bool undoes_push = pushed_rbp && pushed_rbp->first == rsp;
      rbp = undoes_push ? pushed_rbp->second : PathValue{rsp.base, rsp.offset, true};
      pushed_rbp.reset();
    }
    rsp = to == X86Register::rsp ? PathValue{} : rsp.plus(8);
    is_in_epilogue = true;
  }

  void move(const X86Instruction& instruction) {
    PathValue source;
    if (instruction.from != X86Register::other)
      source = instruction.from == X86Register::rsp ? rsp : rbp;
    (instruction.to == X86Register::rsp ? rsp : rbp) = source.plus(instruction.offset);
    is_in_epilogue = instruction.to == X86Register::rsp && instruction.offset > 0;
  }

  void execute(const X86Instruction& instruction) {
    position += instruction.length;
    switch (instruction.kind) {
      case X86Kind::push:
        rsp = rsp.plus(-8);
        if (instruction.from == X86Register::rbp && !pushed_rbp) pushed_rbp.emplace(rsp, rbp);
        is_in_epilogue = false;
        break;
      case X86Kind::pop: pop(instruction.to); break;
      case X86Kind::leave:
        rsp = rbp.plus(0);
        pop(X86Register::rbp);
        break;
      case X86Kind::move: move(instruction); break;
      case X86Kind::call:
        if (rsp.base == X86Register::rsp) call_alignments |= 1U << (rsp.offset & 15);
        [[fallthrough]];
      case X86Kind::branch: is_in_epilogue = false; break;
      case X86Kind::jump: position += instruction.offset; break;
      default: break;
    }
  }
};

/// The paths that are still to be followed, the most trustworthy first.
class PathQueue {
 public:
  explicit PathQueue(const CodePath& start) : paths_{start} {}

  std::optional<CodePath> take() {
    std::deque<CodePath>& queue = paths_.empty() ? possible_cases_ : paths_;
    if (queue.empty()) return std::nullopt;
    const CodePath path = queue.front();
    queue.pop_front();
    return path;
  }

  /// Adds the ways in which `path` can go on after its next instruction.
  void add_after(CodePath path, const X86Instruction& instruction) {
    if (instruction.kind == X86Kind::computed_jump && !at_switch_) at_switch_ = path;
    if (at_switch_ && (instruction.kind == X86Kind::jump || instruction.kind == X86Kind::trap)) {
      possible_cases_.push_back(*at_switch_);
      possible_cases_.back().position = path.position + instruction.length;
    }
    if (instruction.kind == X86Kind::trap) return;
    path.execute(instruction);
    if (instruction.kind == X86Kind::branch) {
      paths_.push_front(path);
      paths_.front().position += instruction.offset;
    }
    // A call may never return, and the code after a `switch` is only likely to be one of its cases.
    if (instruction.kind == X86Kind::call || instruction.kind == X86Kind::computed_jump) {
      paths_.push_back(path);
    } else {
      paths_.push_front(path);
    }
  }

 private:
  std::deque<CodePath> paths_;
  /// Only its table leads to the cases of a `switch`, and an interpreter's loop may have no other
  /// way out. So the code after each jump is tried too, with the stack as it was at the `switch`.
  std::optional<CodePath> at_switch_;
  std::deque<CodePath> possible_cases_;
};

/// Follows all paths from `start` to their returns, until `visit` returns true. It is called with a
/// path before each instruction, and with whether that instruction leaves the function.
void follow_paths(std::string_view code, const CodePath& start, const auto& visit) {
  constexpr std::size_t kMostInstructions = 16'384;
  boost::unordered_flat_set<std::uint64_t> seen;
  for (PathQueue paths(start); const std::optional<CodePath> path = paths.take();) {
    if (seen.size() == kMostInstructions) return;
    if (path->position >= code.size() || !seen.insert(path->position).second) continue;
    const X86Instruction instruction = decode_x86(code.substr(path->position));
    const bool returns = instruction.kind == X86Kind::ret ||
                         (instruction.kind == X86Kind::computed_jump && path->is_in_epilogue);
    if (visit(*path, returns)) return;
    if (!returns) paths.add_after(*path, instruction);
  }
}

/// `rbp_slot` is the distance from the CFA at which the caller's rbp is saved.
std::optional<UnwindRule> rule_with_cfa(PathValue cfa, std::optional<std::int64_t> rbp_slot) {
  constexpr std::int64_t kLargestFrame = 1 << 30;
  if (cfa.base == X86Register::other || cfa.offset < 8 || cfa.offset > kLargestFrame)
    return std::nullopt;
  const std::uint8_t rbp = traits_of(Arch::x86_64).frame_pointer;
  UnwindRule rule = x86_frame_rule(static_cast<std::int32_t>(cfa.offset));
  if (cfa.base == X86Register::rbp) rule.cfa_register = rbp;
  if (rbp_slot && *rbp_slot < 0 && *rbp_slot > -kLargestFrame)
    rule.add_saved(rbp, static_cast<std::int32_t>(*rbp_slot));
  return rule;
}

/// Returns the rule for the start of a path that has come to a return.
std::optional<UnwindRule> rule_before(const CodePath& path) {
  const PathValue cfa = path.rsp.plus(8);
  const bool restores_rbp = path.rbp.is_loaded && path.rbp.base == cfa.base;
  return rule_with_cfa(cfa,
                       restores_rbp ? std::optional(path.rbp.offset - cfa.offset) : std::nullopt);
}

/// Returns the rule for the end of a path that began at a function's prologue.
std::optional<UnwindRule> rule_after(const CodePath& path) {
  PathValue cfa;
  if (path.rsp.base == X86Register::rsp) {
    cfa = {X86Register::rsp, 8 - path.rsp.offset};
  } else if (path.rbp.base == X86Register::rsp && !path.rbp.is_loaded) {
    cfa = {X86Register::rbp, 8 - path.rbp.offset};
  }
  return rule_with_cfa(
      cfa, path.pushed_rbp ? std::optional(path.pushed_rbp->first.offset - 8) : std::nullopt);
}

/// Returns the places before `end` where a run of instructions starts that make the stack grow. x86
/// code that is decoded from any byte on falls into step within a few instructions.
std::vector<std::uint64_t> possible_prologues(std::string_view code, std::uint64_t end) {
  constexpr std::uint64_t kLongestFunction = 16 << 10;
  std::vector<std::uint64_t> starts;
  bool is_in_run = false;
  for (std::uint64_t at = end - std::min(end, kLongestFunction); at < end;) {
    const X86Instruction instruction = decode_x86(code.substr(at));
    const bool grows = instruction.kind == X86Kind::push ||
                       (instruction.kind == X86Kind::move && instruction.to == X86Register::rsp &&
                        instruction.from == X86Register::rsp && instruction.offset < 0);
    if (grows && !is_in_run) starts.push_back(at);
    if (instruction.kind != X86Kind::other && instruction.kind != X86Kind::move) is_in_run = false;
    is_in_run |= grows;
    at += instruction.length;
  }
  return starts;
}

/// Derives the rule for a function that never returns. A stripped file does not tell where it
/// starts, so this takes the prologue that leads to `position` with the largest frame. Smaller ones
/// push arguments.
std::optional<UnwindRule> rule_from_prologue(std::string_view code, std::uint64_t position,
                                             bool is_return_address) {
  constexpr int kMostPrologues = 16;
  const auto by_rbp = [](const UnwindRule& rule) {
    return rule.cfa_register == traits_of(Arch::x86_64).frame_pointer;
  };
  const auto may_call = [&](const UnwindRule& rule) {
    return by_rbp(rule) || rule.cfa_offset % 16 == 0;
  };
  const auto rank = [&](const UnwindRule& rule) {
    return std::tuple(by_rbp(rule), may_call(rule), rule.cfa_offset);
  };
  const std::vector<std::uint64_t> starts = possible_prologues(code, position);
  std::optional<UnwindRule> best;
  for (const std::uint64_t start :
       starts | std::views::reverse | std::views::take(kMostPrologues)) {
    follow_paths(code, {.position = start}, [&](const CodePath& path, bool /*returns*/) {
      if (path.position != position) return false;
      const std::optional<UnwindRule> rule = rule_after(path);
      if (!rule || !path.is_aligned_with({X86Register::rsp, 8})) return true;
      if ((may_call(*rule) || !is_return_address) && (!best || rank(*rule) > rank(*best)))
        best = rule;
      return true;
    });
  }
  return best;
}

}  // namespace

std::vector<UnwindRule> derive_x86_rules(const CodeBytes& code, LinkAddress address,
                                         bool is_return_address) {
  const std::uint64_t position = raw(address) - raw(code.start);
  if (position > code.bytes.size()) return {};
  std::optional<UnwindRule> aligned;
  std::optional<UnwindRule> misaligned;
  const CodePath start{.position = position,
                       .call_alignments = static_cast<std::uint16_t>(is_return_address ? 1 : 0)};
  follow_paths(code.bytes, start, [&](const CodePath& path, bool returns) {
    if (!returns) return false;
    std::optional<UnwindRule>& found =
        path.is_aligned_with(path.rsp.plus(8)) ? aligned : misaligned;
    if (!found) found = rule_before(path);
    return aligned.has_value();
  });
  if (aligned) return {*aligned};
  std::vector<UnwindRule> rules;
  if (const auto rule = rule_from_prologue(code.bytes, position, is_return_address))
    rules.push_back(*rule);
  // GCC does not align the stack to call a function that it knows not to need that.
  if (misaligned) rules.push_back(*misaligned);
  return rules;
}

}  // namespace stackwire::native
