#include "server/capture/plan/capture_plan.h"

#include <gmock/gmock.h>

#include "profile/base/error.h"

namespace stackwire::native {
namespace {

using std::chrono::milliseconds;

const Capabilities kWithoutPerf{"perf events are refused"};

TEST(CapturePlan, FallsBackOnPtraceOrOnSignals) {
  EXPECT_EQ(plan_capture({}, {}).sampler, SamplerKind::perf);
  EXPECT_EQ(plan_capture({}, kWithoutPerf).sampler, SamplerKind::ptrace);
  const Scope own{.leaves_out = [](int, int) { return false; }};
  EXPECT_EQ(plan_capture({own}, kWithoutPerf).sampler, SamplerKind::signal);
  EXPECT_THROW(plan_capture({.options = {SamplerKind::perf}}, kWithoutPerf), Error);
}

TEST(CapturePlan, AskingForTheDefaultRateDiffersFromAskingForNone) {
  const CapturePlan asked = plan_capture({.interval = milliseconds(1)}, {});
  const CapturePlan usual = plan_capture({}, {});
  EXPECT_EQ(asked.interval, usual.interval);
  EXPECT_EQ(asked.stop_interval, milliseconds(1));
  EXPECT_GT(asked.script_reading_share, usual.script_reading_share);
}

TEST(CapturePlan, TicksGiveTheWorkOfATimerItsShareAtAnyPhase) {
  constexpr int kTicks = 20'000;
  for (const int interval_ms : {1, 2, 10}) {
    const Duration tick = plan_capture({.interval = milliseconds(interval_ms)}, {}).interval;
    EXPECT_NEAR(1.0 * milliseconds(interval_ms) / tick, 1.01, 0.01);
    for (const int timer_ms : {1, 4, 5, 10, 16, 20, 50, 100}) {
      const Duration timer = milliseconds(timer_ms);
      const Duration work = std::chrono::microseconds(300);
      const double share = 1.0 * work / timer;
      for (Duration phase{}; phase < tick; phase += tick / 7) {
        int hits = 0;
        for (int i = 0; i < kTicks; ++i) hits += (phase + i * tick) % timer < work ? 1 : 0;
        EXPECT_NEAR(1.0 * hits / kTicks, share, share / 5)
            << "ticks of " << interval_ms << " ms, a timer of " << timer_ms << " ms";
      }
    }
  }
}

TEST(CapturePlan, AGroupIsStoppedAtMostTwentyTimesASecondUnlessARateIsAsked) {
  const Scope named{
      .group = std::make_shared<ProcessGroup>(GroupChoice{GroupChoice::Kind::name, "app"}, false)};
  EXPECT_EQ(plan_capture({named}, {}).stop_spacing, milliseconds(50));
  EXPECT_GT(plan_capture({named}, kWithoutPerf).interval, milliseconds(50));
  EXPECT_EQ(plan_capture({.scope = named, .interval = milliseconds(1)}, {}).stop_spacing,
            Duration{});
  EXPECT_EQ(plan_capture({}, {}).stop_spacing, Duration{});
}

TEST(CapturePlan, AMachineIsSampledByCpuOnlyWithThePrivilege) {
  const Scope machine{.group = std::make_shared<ProcessGroup>(GroupChoice{}, false)};
  const CapturePlan privileged = plan_capture({machine}, {.may_sample_cpus = true});
  EXPECT_TRUE(privileged.samples_cpus);
  EXPECT_FALSE(privileged.stop_interval);
  EXPECT_FALSE(plan_capture({machine}, {}).samples_cpus);
}

TEST(CapturePlan, WallTimeReadsBlockedStacksAndNeedsPtrace) {
  const CapturePlan plan = plan_capture({.options = {.waits = false}, .is_wall = true}, {});
  EXPECT_EQ(plan.sampler, SamplerKind::ptrace);
  EXPECT_TRUE(plan.ledger.with_wait_stacks);
  EXPECT_THROW(plan_capture({.options = {SamplerKind::perf}, .is_wall = true}, {}), Error);
}

TEST(CapturePlan, FramePointerUnwindingTurnsOffScriptFramesAndStops) {
  const CapturePlan plan = plan_capture({.options = {.unwind = Unwinding::frame_pointers}}, {});
  EXPECT_FALSE(plan.reads_scripts);
  EXPECT_FALSE(plan.stop_interval);
}

}  // namespace
}  // namespace stackwire::native
