#include "profile/native/unwind/unwinder.h"

#include <dwarf.h>
#include <gmock/gmock.h>

#include <map>

#include "profile/native/unwind/aarch64.h"
#include "profile/native/unwind/exidx.h"
#include "profile/native/unwind/stack_repair.h"
#include "profile/native/unwind/unwind_tables.h"

namespace stackwire::native {
namespace {

using ::testing::ElementsAre;
using Kind = UnwindRule::Kind;

constexpr std::uint64_t kStack = 0x7000;
constexpr std::uint8_t kRbp = 6;
constexpr std::uint8_t kRsp = 7;
constexpr std::uint8_t kRip = 16;

/// The rule of a function whose frame has this many words, the last its return address.
UnwindRule frame_of(int words, std::uint8_t sp = kRsp, std::uint8_t returns_by = kRip) {
  UnwindRule rule{.kind = Kind::offsets,
                  .return_register = returns_by,
                  .cfa_register = sp,
                  .cfa_offset = 8 * words};
  if (words > 0) rule.add_saved(returns_by, -8);
  return rule;
}

/// Functions of 0x100 bytes each, and a stack at `kStack`.
class Unwinder : public ::testing::Test, CodeMap {
 protected:
  StackEnd walk(std::uint64_t pc, const std::vector<std::uint64_t>& words,
                Arch arch = Arch::x86_64) {
    registers.set(traits_of(arch).program_counter, pc);
    registers.set(traits_of(arch).stack_pointer, kStack);
    std::vector<WalkedFrame> frames;
    const StackEnd end =
        unwind(arch, registers, {reinterpret_cast<const char*>(words.data()), 8 * words.size()},
               *this, frames);
    addresses.clear();
    for (const WalkedFrame& frame : frames) addresses.push_back(raw(frame.address));
    return end;
  }

  std::map<std::uint64_t, UnwindInfo> code = {{0x900, {{Kind::root}}}};
  Registers registers;
  std::vector<std::uint64_t> addresses;

 private:
  const UnwindInfo* unwind_info(ProcessAddress address) override {
    const auto found = code.find(raw(address) & ~0xFFULL);
    return found == code.end() ? nullptr : &found->second;
  }
};

TEST_F(Unwinder, LooksUpACallerOneByteBeforeItsReturnAddress) {
  code[0x100] = {frame_of(1)};
  code[0x200] = {frame_of(3)};
  EXPECT_EQ(walk(0x100, {0x300, 0x111, 0x222, 0x910}), StackEnd::root);
  EXPECT_THAT(addresses, ElementsAre(0x100, 0x2FF, 0x90F));
}

TEST_F(Unwinder, SaysWhyItStopped) {
  code[0x100] = {frame_of(1)};
  EXPECT_EQ(walk(0x100, {0x110, 0x110}), StackEnd::copy_exhausted);
  EXPECT_EQ(addresses.size(), 3);
  EXPECT_EQ(walk(0x100, {0xBAD0}), StackEnd::no_unwind_info);
  EXPECT_THAT(addresses, ElementsAre(0x100));
}

TEST_F(Unwinder, FollowsTheFramePointerWithoutTablesButNotInACircle) {
  code[0x100] = {};
  registers.set(kRbp, kStack + 8);
  EXPECT_EQ(walk(0x100, {0, kStack + 24, 0x120, 0, 0x910}), StackEnd::root);
  EXPECT_THAT(addresses, ElementsAre(0x100, 0x11F, 0x90F));
  EXPECT_EQ(walk(0x100, {0, kStack + 8, 0x120}), StackEnd::no_unwind_info);
  EXPECT_THAT(addresses, ElementsAre(0x100, 0x11F));
}

TEST_F(Unwinder, EndsAFiberAtAReturnAddressThatNoCallPushed) {
  code[0x100] = {frame_of(1)};
  code[0x200] = {frame_of(1), /*follows_call=*/false};
  EXPECT_EQ(walk(0x100, {0x110, 0x210, 0x110, 0x910}), StackEnd::root);
  EXPECT_THAT(addresses, ElementsAre(0x100, 0x10F));
}

TEST_F(Unwinder, TakesTheFirstDerivedRuleThatLeadsToAReturnAddress) {
  code[0x100].derived = std::make_shared<DerivedRules>(
      DerivedRules{{frame_of(1), frame_of(2), frame_of(3)}, {frame_of(2)}});
  code[0x200] = {frame_of(1), /*follows_call=*/false};
  EXPECT_EQ(walk(0x100, {0xBAD0, 0x210, 0x120, 0x130, 0x910}), StackEnd::root);
  EXPECT_THAT(addresses, ElementsAre(0x100, 0x11F, 0x90F));
  EXPECT_EQ(walk(0x100, {0xBAD0, 0x210, 0x210}), StackEnd::no_unwind_info);
}

TEST_F(Unwinder, RunsTheExpressionOfAPltEntry) {
  // From its eleventh byte on, an entry has pushed one more word.
  const UnwindRule::General plt{{{DW_OP_breg7, 8},
                                 {DW_OP_breg16, 0},
                                 {DW_OP_lit15},
                                 {DW_OP_and},
                                 {DW_OP_lit11},
                                 {DW_OP_ge},
                                 {DW_OP_lit3},
                                 {DW_OP_shl},
                                 {DW_OP_plus}},
                                {{kRip, {{DW_OP_call_frame_cfa}, {DW_OP_lit8}, {DW_OP_minus}}}}};
  code[0x100].rule = {.kind = Kind::general,
                      .return_register = kRip,
                      .general = std::make_shared<UnwindRule::General>(plt)};
  walk(0x100, {0x910, 0x920});
  EXPECT_THAT(addresses, ElementsAre(0x100, 0x90F));
  walk(0x10B, {0x910, 0x920});
  EXPECT_THAT(addresses, ElementsAre(0x10B, 0x91F));
}

TEST_F(Unwinder, OnlyALeafReturnsByTheLinkRegisterWhichMayBeSigned) {
  constexpr std::uint8_t kSp = 31;
  constexpr std::uint8_t kLr = 30;
  code[0x100] = {frame_of(0, kSp, kLr)};
  code[0x200] = {frame_of(2, kSp, kLr)};
  registers.set(kLr, 0x002A'0000'0000'0210);
  EXPECT_EQ(walk(0x100, {0, 0x910}, Arch::aarch64), StackEnd::root);
  EXPECT_THAT(addresses, ElementsAre(0x100, 0x20F, 0x90F));
  EXPECT_NE(walk(0x100, {0, 0x110}, Arch::aarch64), StackEnd::root);
  EXPECT_THAT(addresses, ElementsAre(0x100, 0x20F, 0x10F));
}

/// GCC's rule for an AArch64 frame of this many words, which begins with its frame record.
UnwindRule record_first_frame_of(int words) {
  UnwindRule rule = aarch64::frame_rule(8 * words, false);
  rule.add_saved(aarch64::kLr, -8 * words + 8);
  rule.add_saved(aarch64::kFp, -8 * words);
  return rule;
}

TEST_F(Unwinder, RemovesASignatureBelowBit48InASmallerAddressSpace) {
  code[0x100] = {aarch64::frame_rule(16, true)};
  EXPECT_EQ(walk(0x100, {0, 0x002A'5A80'0000'0910}, Arch::aarch64), StackEnd::root);
  EXPECT_THAT(addresses, ElementsAre(0x100, 0x90F));
  // A low stack does not prove that the address space is small.
  code[0x5A80'0000'0900] = {{Kind::root}};
  EXPECT_EQ(walk(0x100, {0, 0x002A'5A80'0000'0910}, Arch::aarch64), StackEnd::root);
  EXPECT_THAT(addresses, ElementsAre(0x100, 0x5A80'0000'090F));
}

TEST_F(Unwinder, FindsTheStackPointerOfAnAarch64CallerFromItsFramePointer) {
  code[0x100] = {};
  code[0x200] = {record_first_frame_of(4)};
  registers.set(aarch64::kFp, kStack);
  // The first frame has two more words above its record.
  EXPECT_EQ(walk(0x100, {kStack + 32, 0x210, 7, 7, 0, 0x910, 7, 7}, Arch::aarch64), StackEnd::root);
  EXPECT_THAT(addresses, ElementsAre(0x100, 0x20F, 0x90F));
}

TEST_F(Unwinder, SkipsTheCallerOfABlockedAarch64LeafOnlyWhereThatIsAllowed) {
  code[0x100] = {aarch64::frame_rule(0, false)};
  code[0x200] = {record_first_frame_of(2)};
  const std::vector<std::uint64_t> words = {kStack + 32, 0x210, 7, 7, 0, 0x910};
  EXPECT_NE(walk(0x100, words, Arch::aarch64), StackEnd::root);
  EXPECT_THAT(addresses, ElementsAre(0x100));
  code[0x100].frame_bytes = 0;
  EXPECT_EQ(walk(0x100, words, Arch::aarch64), StackEnd::root);
  EXPECT_THAT(addresses, ElementsAre(0x100, 0x20F, 0x90F));
}

TEST_F(Unwinder, GoesThroughTheSignalFrameOfAarch64) {
  code[0x100] = {aarch64_signal_rule()};
  std::vector<std::uint64_t> frame(72);
  frame[70] = kStack + 0x1000;
  frame[71] = 0x900;
  EXPECT_EQ(walk(0x100, frame, Arch::aarch64), StackEnd::root);
  EXPECT_THAT(addresses, ElementsAre(0x100, 0x900));
}

TEST(Exidx, TurnsInstructionsIntoOffsets) {
  // vsp += 12; pop {d8-d9}; pop {r4-r7, lr}
  const UnwindRule rule = exidx_rule("\x02\xD1\xAB\xB0");
  EXPECT_EQ(rule.cfa_offset, 12 + 16 + 20);
  ASSERT_EQ(rule.saved_count, 2);
  EXPECT_EQ(std::pair(rule.saved[0].reg, rule.saved[0].cfa_offset), std::pair(std::uint8_t{7}, -8));
  EXPECT_EQ(std::pair(rule.saved[1].reg, rule.saved[1].cfa_offset),
            std::pair(std::uint8_t{14}, -4));
  EXPECT_EQ(exidx_rule("\x97\xA8").cfa_register, 7);
  EXPECT_EQ(exidx_rule({"\x80\x00", 2}).kind, Kind::none);
}

TEST(Repair, NeedsAnUnambiguousMatchOfAddressAndStackPointer) {
  using Frames = std::vector<WalkedFrame>;
  const auto at = [](std::uint64_t pc, std::uint64_t sp) {
    return WalkedFrame{ProcessAddress{pc}, sp};
  };
  StackRepair repair;
  repair.remember({at(1, 10), at(2, 20), at(3, 30)});
  Frames cut = {at(7, 5), at(2, 21)};
  EXPECT_FALSE(repair.repair(cut));
  cut = {at(7, 5), at(2, 20)};
  ASSERT_TRUE(repair.repair(cut));
  EXPECT_EQ(cut, Frames({at(7, 5), at(2, 20), at(3, 30)}));
  repair.remember({at(1, 10), at(2, 20), at(4, 30)});
  cut.pop_back();
  EXPECT_FALSE(repair.repair(cut));
}

}  // namespace
}  // namespace stackwire::native
