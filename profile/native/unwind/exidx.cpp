#include "profile/native/unwind/exidx.h"

#include <elf.h>

#include <algorithm>

namespace stackwire::native {
namespace {

constexpr std::uint32_t kCompactModel = 1U << 31;

/// Returns the address that a 31-bit signed offset, stored at `place`, leads to.
LinkAddress follow_prel31(std::uint64_t place, std::uint32_t word) {
  return LinkAddress{
      static_cast<std::uint32_t>(place + (static_cast<std::int32_t>(word << 1) >> 1))};
}

/// Instructions are packed from a word's high byte down.
void append_low_bytes(std::string& instructions, std::uint32_t word, int count) {
  while (count-- > 0) instructions += static_cast<char>(word >> (8 * count));
}

/// Runs the unwinding instructions symbolically: the ABI's "virtual stack pointer" is kept as a
/// register plus an offset. The result is an `UnwindRule`, which serves every later sample.
class ExidxMachine {
 public:
  UnwindRule run(std::string_view instructions) {
    constexpr std::uint8_t kFinish = 0xB0;
    ByteReader in(instructions);
    while (!in.rest().empty()) {
      const std::uint8_t op = in.u8();
      if (op == kFinish) break;
      if (!step(op, in) || !in.ok()) return {};
    }
    UnwindRule rule{.kind = UnwindRule::Kind::offsets,
                    .signal_frame = popped_[kPc].has_value() && popped_[kSp].has_value(),
                    .return_register = popped_[kPc] ? kPc : kLr,
                    .cfa_register = base_,
                    .cfa_offset = offset_};
    const ArchTraits& arm = traits_of(Arch::arm);
    for (const std::uint8_t reg : {arm.frame_pointer, kThumbFramePointer, kSp, kLr, kPc}) {
      if (popped_[reg]) rule.add_saved(reg, *popped_[reg] - offset_);
    }
    return rule;
  }

 private:
  static constexpr std::uint8_t kSp = 13;
  static constexpr std::uint8_t kLr = 14;
  static constexpr std::uint8_t kPc = 15;

  bool pop(std::uint32_t registers) {
    for (std::size_t reg = 0; reg < popped_.size(); ++reg) {
      if ((registers >> reg & 1) == 0) continue;
      popped_[reg] = offset_;
      offset_ += 4;
    }
    return registers != 0;  // An empty set means "refuse to unwind".
  }

  bool move(std::int64_t bytes) {
    constexpr std::int64_t kLargestFrame = 1 << 30;
    if (std::abs(offset_ + bytes) > kLargestFrame) return false;
    offset_ += static_cast<std::int32_t>(bytes);
    return true;
  }

  bool step(std::uint8_t op, ByteReader& in) {
    const auto doubles = [](int last) { return std::int64_t{8} * (last + 1); };
    if (op < 0x40) return move(op * 4 + 4);
    if (op < 0x80) return move(-((op & 0x3F) * 4 + 4));
    if (op < 0x90) return pop((op & 0xFU) << 12 | std::uint32_t{in.u8()} << 4);
    if (op < 0xA0) {
      // "Set vsp = r[nnnn]". Compilers emit this before any pop, so the offsets start over.
      base_ = op & 0xF;
      offset_ = 0;
      return std::ranges::none_of(popped_, &std::optional<std::int32_t>::has_value);
    }
    if (op < 0xB0) return pop(((2U << (op & 7)) - 1) << 4 | ((op & 8) != 0 ? 1U << kLr : 0));
    if (op == 0xB1) return pop(in.u8() & 0xF);
    if (op == 0xB2) return move(0x204 + 4 * std::int64_t{in.leb128()});
    // The rest pop floating-point and vector registers, which only moves the stack pointer.
    if (op == 0xB3) return move(doubles(in.u8() & 0xF) + 4);
    if (op >= 0xB8 && op < 0xC0) return move(doubles(op & 7) + 4);
    if (op == 0xC6 || op == 0xC8 || op == 0xC9) return move(doubles(in.u8() & 0xF));
    if ((op >= 0xC0 && op < 0xC6) || (op >= 0xD0 && op < 0xD8)) return move(doubles(op & 7));
    return false;
  }

  std::uint8_t base_ = kSp;
  std::int32_t offset_ = 0;
  std::array<std::optional<std::int32_t>, 16> popped_;
};

}  // namespace

UnwindRule exidx_rule(std::string_view instructions) { return ExidxMachine().run(instructions); }

ExidxTable::ExidxTable(const ElfFile& elf) : elf_(elf) {
  if (elf.arch() == Arch::arm) std::tie(address_, table_) = elf.segment(PT_ARM_EXIDX);
}

LinkAddress ExidxTable::start_of(std::size_t entry) const {
  return follow_prel31(raw(address_) + entry * 8, *load<std::uint32_t>(table_, entry * 8));
}

std::optional<std::string> ExidxTable::instructions_of(std::size_t entry) const {
  constexpr std::uint32_t kCannotUnwind = 1;
  std::uint32_t word = *load<std::uint32_t>(table_, entry * 8 + 4);
  if (word == kCannotUnwind) return std::nullopt;
  ByteReader extra({});
  if ((word & kCompactModel) == 0) {
    constexpr std::size_t kLongestEntry = std::size_t{2 + 255} * 4;
    extra = ByteReader(
        elf_.bytes_at(follow_prel31(raw(address_) + entry * 8 + 4, word), kLongestEntry));
    word = extra.u32();
  }
  std::string instructions;
  std::uint32_t more_words = 0;
  if ((word & kCompactModel) == 0) {
    // In the generic model, the first word points to a personality routine. For GCC's and LLVM's,
    // the next word has a count of further words, and three instructions.
    word = extra.u32();
    more_words = word >> 24;
    append_low_bytes(instructions, word, 3);
  } else if ((word >> 24 & 0xF) == 0) {
    append_low_bytes(instructions, word, 3);
  } else {
    more_words = word >> 16 & 0xFF;
    append_low_bytes(instructions, word, 2);
  }
  while (more_words-- > 0) append_low_bytes(instructions, extra.u32(), 4);
  return extra.ok() ? std::optional(instructions) : std::nullopt;
}

UnwindRule ExidxTable::rule_at(LinkAddress address) const {
  std::size_t after = 0;  // The first entry that starts past the address.
  for (std::size_t end = size(); after < end;) {
    const std::size_t middle = after + (end - after) / 2;
    if (start_of(middle) <= address) {
      after = middle + 1;
    } else {
      end = middle;
    }
  }
  const std::optional<std::string> instructions =
      after > 0 ? instructions_of(after - 1) : std::nullopt;
  return instructions ? exidx_rule(*instructions) : UnwindRule{};
}

std::vector<CodeRange> ExidxTable::functions() const {
  std::vector<CodeRange> ranges;
  for (std::size_t entry = 0; entry + 1 < size(); ++entry) {
    if (instructions_of(entry)) ranges.push_back({start_of(entry), start_of(entry + 1)});
  }
  return ranges;
}

}  // namespace stackwire::native
