#include <gmock/gmock.h>

#include <map>

#include "profile/runtimes/go/go.h"
#include "tests/support/profiles.h"

namespace stackwire::native {
namespace {

using ::testing::ElementsAre;
using testing::packed;

/// A thread of Go 1.25 on its system stack, for a goroutine whose `main` has called `work`.
class GoProcess : public ProcessMemory, public MachineCode {
 public:
  static constexpr std::uint64_t kG0 = 0x10000, kG = 0x10100, kM = 0x10200, kStack = 0x10400;
  static constexpr std::uint64_t kSystemStack = 0x70000;

  GoProcess() {
    put(kG0, packed(kSystemStack, kSystemStack + 0x1000, 0L, 0L, 0L, 0L, kM, 0L, 0L, kG0));
    put(kG,
        packed(kStack - 0x100, kStack + 0x80, 0L, 0L, 0L, 0L, kM, kStack, 0L, kG, 0L, 0L, kStack));
    put(kM, packed(kG0));
    put(kM + 184, packed(kG));
    put(kStack, packed(kStack + 16, 0x301L, kStack + 32, 0x401L, 0L, 0x501L));
  }

  void put(std::uint64_t address, const std::string& bytes) {
    memory_.replace(address - kG0, bytes.size(), bytes);
  }
  [[nodiscard]] std::size_t read(std::span<const Part> parts) const override {
    const auto& [address, into] = parts.front();
    return address - kG0 < memory_.size() ? memory_.copy(into.data(), into.size(), address - kG0)
                                          : 0;
  }
  const UnwindInfo* unwind_info(ProcessAddress /*address*/) override { return nullptr; }
  const Function* function_at(ProcessAddress address) override {
    return &functions_.at(raw(address));
  }

 private:
  std::string memory_ = std::string(0x1000, '\0');
  std::map<std::uint64_t, Function> functions_ = {{0x100, {.name = "runtime.asmcgocall"}},
                                                  {0x200, {.name = "runtime.systemstack"}},
                                                  {0x280, {.name = "runtime.mcall"}},
                                                  {0x300, {.name = "work"}},
                                                  {0x400, {.name = "main"}},
                                                  {0x500, {.name = "runtime.goexit"}}};
};

class GoStacks : public ::testing::Test {
 protected:
  /// The functions of a sample whose system stack begins at `outermost`.
  std::vector<std::string> stack_of(std::uint64_t outermost, std::uint64_t r14,
                                    const std::string& copy,
                                    ThreadMotion motion = ThreadMotion::stopped) {
    const std::string registers = packed(GoProcess::kSystemStack, r14);
    const SampleRecord sample{.user_arch = Arch::x86_64,
                              .register_mask = 1 << 7 | 1 << 22,
                              .registers = registers,
                              .stack = copy};
    const std::shared_ptr<Splicer> splicer = reader->capture({1, motion, sample});
    const WalkedFrame frame{ProcessAddress{outermost}};
    SplicedStack spliced{.truncated = true};
    if (splicer) splicer->splice({{&frame, 1}, copy, true, *process}, spliced);
    std::vector<std::string> names;
    names.reserve(spliced.frames.size() + 1);
    for (const SplicedFrame& each : spliced.frames)
      names.push_back(process->function_at(each.address)->name);
    if (spliced.truncated) names.emplace_back("(truncated)");
    return names;
  }

  std::shared_ptr<GoProcess> process = std::make_shared<GoProcess>();
  std::unique_ptr<ScriptReader> reader = runtimes::go_runtime().open({}, process);
  const std::string in_c = packed(0x101L, 0x80L, GoProcess::kG);
};

TEST_F(GoStacks, CgoAndGcStacksGetTheCallersOfTheirGoroutine) {
  EXPECT_THAT(stack_of(0x100, 42, in_c), ElementsAre("runtime.asmcgocall", "work", "main"));
  EXPECT_THAT(stack_of(0x200, GoProcess::kG0, ""),
              ElementsAre("runtime.systemstack", "work", "main"));
  EXPECT_THAT(stack_of(0x280, GoProcess::kG0, ""), ElementsAre("runtime.mcall", "(truncated)"));
}

TEST_F(GoStacks, AChainOfFramesThatLeadsInACircleIsTruncated) {
  process->put(GoProcess::kStack + 16, packed(GoProcess::kStack));
  EXPECT_THAT(stack_of(0x100, 42, in_c),
              ElementsAre("runtime.asmcgocall", "work", "main", "(truncated)"));
}

TEST_F(GoStacks, ASamplerThatStopsThreadsAnywayIsAskedToHoldThem) {
  reader->capture({1,
                   ThreadMotion::running,
                   {.user_arch = Arch::x86_64, .origin = SampleOrigin::stop_in_user_mode}});
  EXPECT_TRUE(reader->needs_still_thread());
}

TEST_F(GoStacks, StopsAreRequestedOnlyAfterSamplesOnASystemStack) {
  for (int i = 0; i < 20; ++i) stack_of(0x200, 42, "", ThreadMotion::running);
  EXPECT_FALSE(reader->needs_still_thread());
  for (int i = 0; i < 20; ++i)
    EXPECT_THAT(stack_of(0x100, 42, in_c, ThreadMotion::running), ElementsAre("(truncated)"));
  EXPECT_TRUE(reader->needs_still_thread());
}

}  // namespace
}  // namespace stackwire::native
