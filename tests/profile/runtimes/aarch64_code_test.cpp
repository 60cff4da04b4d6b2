// The prologues and epilogues of AArch64's JITs, in which a recorded sample seldom lands.
#include <gmock/gmock.h>

#include "profile/native/splice/stack_end.h"
#include "profile/native/unwind/aarch64.h"
#include "profile/runtimes/hotspot/cpu.h"
#include "profile/runtimes/v8/cpu.h"
#include "tests/replay/memory_image.h"

namespace stackwire::runtimes {
namespace {

namespace a64 = native::aarch64;

template <class Word>
std::string_view bytes_of_words(const std::vector<Word>& words) {
  return {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(Word)};
}

/// A caller with the stack pointer `kCallersStack` has called the code at `kCode`.
class HotSpotOnAarch64 : public ::testing::Test {
 protected:
  static constexpr std::uint64_t kCode = 0x10000;
  static constexpr std::uint64_t kCallersStack = 0x80000;
  static constexpr std::uint64_t kReturnAddress = 0x5550;

  struct Step {
    std::uint32_t instruction = 0;
    /// The size of the frame, and whether it holds the return address, before the instruction runs.
    std::uint64_t frame_bytes = 0;
    bool has_record = false;
    /// Whether x19 holds the caller's stack pointer.
    bool has_sender_register = false;
  };

  /// Interrupts the code at each step, and expects that the rule leads to the caller.
  void expect_caller_at_each(const std::vector<Step>& steps) {
    constexpr std::size_t kPadding = 64;
    std::vector<std::uint32_t> code(steps.size() + 2 * kPadding);
    std::ranges::transform(steps, code.begin() + kPadding, &Step::instruction);
    memory_.write(kCode - 4 * kPadding, bytes_of_words(code));
    memory_.write(kReturnAddress - 4, bytes_of_words<std::uint32_t>({0x94000000}));  // bl
    for (std::size_t i = 0; i < steps.size(); ++i) {
      std::vector<std::uint64_t> words(steps[i].frame_bytes / 8);
      if (steps[i].has_record) words.back() = kReturnAddress;
      const native::StackCopy stack(kCallersStack - steps[i].frame_bytes, bytes_of_words(words), 8);
      native::Registers registers;
      registers.set(a64::kPc, kCode + 4 * i);
      registers.set(a64::kSp, stack.start());
      registers.set(19, steps[i].has_sender_register ? kCallersStack : 0);
      registers.set(a64::kLr, steps[i].has_record ? 0 : kReturnAddress);
      unwind_one(registers, stack);
      EXPECT_EQ(registers.get(a64::kSp), kCallersStack) << i;
      EXPECT_EQ(registers.get(a64::kLr), kReturnAddress) << i;
    }
  }

  void unwind_one(native::Registers& registers, const native::StackCopy& stack) {
    const native::UnwindInfo info =
        hotspot::jvm_on_aarch64(21).rule_when_interrupted(blob_, registers, stack, memory_);
    EXPECT_TRUE(apply(info.rule, native::traits_of(native::Arch::aarch64), stack, registers));
  }

  replay::MemoryImage memory_;
  hotspot::CodeBlob blob_{
      .kind = hotspot::CodeBlob::Kind::method, .range = {kCode, kCode + 256}, .entry = kCode};
};

TEST_F(HotSpotOnAarch64, UnwindsEachInstructionOfASmallFrame) {
  blob_.frame_bytes = 48;
  blob_.frame_complete = kCode + 16;
  expect_caller_at_each({{0xD14053E9},            // sub x9, sp, #0x14000
                         {0xF900013F},            // str xzr, [x9]
                         {0xD100C3FF},            // sub sp, sp, #48
                         {0xA9027BFD, 48},        // stp x29, x30, [sp, #32]
                         {0x94000000, 48, true},  // bl
                         {0xA9427BFD, 48, true},  // ldp x29, x30, [sp, #32]
                         {0x9100C3FF, 48, true},  // add sp, sp, #48
                         {0xF9422788},            // ldr x8, [x28, #1096]
                         {0xEB2863FF},            // cmp sp, x8
                         {0x54000048},            // b.hi
                         {0xD65F03C0}});          // ret
}

TEST_F(HotSpotOnAarch64, UnwindsEachInstructionOfALargeFrame) {
  blob_.frame_bytes = 1024;
  blob_.frame_complete = kCode + 12;
  expect_caller_at_each({{0xA9BF7BFD},              // stp x29, x30, [sp, #-16]!
                         {0x910003FD, 16, true},    // mov x29, sp
                         {0xD10FC3FF, 16, true},    // sub sp, sp, #1008
                         {0x910FC3FF, 1024, true},  // add sp, sp, #1008
                         {0xA8C17BFD, 16, true},    // ldp x29, x30, [sp], #16
                         {0xD65F03C0}});            // ret
}

TEST_F(HotSpotOnAarch64, AStubWithoutAFrameReturnsByTheLinkRegister) {
  blob_.kind = hotspot::CodeBlob::Kind::stub;
  expect_caller_at_each({{0xF900013F}, {0x14000000}});  // str xzr, [x9]; b
}

TEST_F(HotSpotOnAarch64, UnwindsEachInstructionOfAnAdapterToTheInterpreter) {
  blob_.kind = hotspot::CodeBlob::Kind::dispatch;
  expect_caller_at_each({{0xA9BF7FEA},                     // stp x10, xzr, [sp, #-16]!
                         {0x14000001, 16},                 // b
                         {0xA8C17FEA, 16},                 // ldp x10, xzr, [sp], #16
                         {0x910003F3},                     // mov x19, sp
                         {0xD100C3FF, 0, false, true},     // sub sp, sp, #48
                         {0xD61F0100, 48, false, true}});  // br x8
}

TEST_F(HotSpotOnAarch64, AnInterpretedMethodWithoutItsFrameReturnsToCompiledCode) {
  blob_.kind = hotspot::CodeBlob::Kind::interpreter;
  expect_caller_at_each({{0xD100C3FF, 16, false, true},  // sub sp, sp, #48
                         {0x14000001, 64, false, true},  // b
                         {0x927CEE7F, 64, false, true},  // and sp, x19, #-16
                         {0xD65F03C0}});                 // ret
}

TEST_F(HotSpotOnAarch64, AnInterpretedFrameMayLieAboveItsCallersStackPointer) {
  blob_.kind = hotspot::CodeBlob::Kind::interpreter;
  const std::uint64_t frame = kCallersStack + 80;
  for (const std::uint64_t stored : {frame - 800, frame + 48}) {
    std::vector<std::uint64_t> words(12);
    words[9] = stored;
    native::Registers registers;
    registers.set(a64::kFp, frame);
    unwind_one(registers, {kCallersStack, bytes_of_words(words), 8});
    EXPECT_EQ(registers.get(a64::kSp), std::max(stored, frame + 16));
  }
}

TEST(V8OnAarch64, TheLinkRegisterHasTheCallerOutsideTheFrame) {
  const std::vector<std::pair<std::uint32_t, bool>> is_frameless = {
      {0xD503237F, true},    // pacibsp
      {0xA9BF7BFD, true},    // stp x29, x30, [sp, #-16]!
      {0x910003FD, true},    // mov x29, sp
      {0xA9BF07FB, false},   // stp x27, x1, [sp, #-16]!
      {0x910003BF, false},   // mov sp, x29
      {0xA8C17BFD, false},   // ldp x29, x30, [sp], #16
      {0xD50323FF, true},    // autibsp
      {0xD65F03C0, true},    // ret
      {0xD63F0220, false}};  // blr x17, in deferred code
  std::vector<std::uint32_t> code(is_frameless.size());
  std::ranges::transform(is_frameless, code.begin(), [](auto step) { return step.first; });
  native::Registers registers;
  registers.set(a64::kLr, 0x5550);
  const native::StackCopy stack(0, "", 8);
  for (std::size_t i = 0; i < code.size(); ++i) {
    const auto found = v8_on_aarch64().frameless_return_address({bytes_of_words(code), 4 * i, true},
                                                                {registers, stack});
    EXPECT_EQ(found.value_or(0), is_frameless[i].second ? 0x5550 : 0) << i;
  }
}

TEST(V8OnAarch64, FindsTheVariableOfAGetterInEitherDirection) {
  const auto variable_of = [](const std::vector<std::uint32_t>& code) {
    return v8_on_aarch64().variable_of_getter(bytes_of_words(code), 0x178B200);
  };
  // adrp x0, PAGE; ldr x0, [x0, #320]; ret. The second getter begins with `bti c`.
  EXPECT_EQ(variable_of({0x9000C620, 0xF940A000, 0xD65F03C0}), 0x304F140);
  EXPECT_EQ(variable_of({0xD503245F, 0xF0FFFFE0, 0xF940A000, 0xD65F03C0}), 0x178A140);
  EXPECT_EQ(variable_of({0xD65F03C0}), 0);
}

TEST(StackEndOnAarch64, IsAtTheThreadsListOfRobustMutexes) {
  constexpr std::uint64_t kStart = 0x7000;
  // An empty circular list on the stack points to itself too.
  const std::vector<std::uint64_t> words = {
      0,           kStart + 16, kStart + 16,        kStart + 16, 0,
      kStart + 48, kStart + 48, -std::uint64_t{32}, 0,           0};
  EXPECT_EQ(native::end_of_thread_stack(native::Arch::aarch64, kStart, bytes_of_words(words)),
            kStart + 72);
}

}  // namespace
}  // namespace stackwire::runtimes
