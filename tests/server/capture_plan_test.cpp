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

TEST(CapturePlan, TheUsualRateIsNotTakenForTheAbsenceOfOne) {
  const CapturePlan asked = plan_capture({.interval = milliseconds(1)}, {});
  const CapturePlan usual = plan_capture({}, {});
  EXPECT_EQ(asked.interval, usual.interval);
  EXPECT_EQ(asked.stop_interval, milliseconds(1));
  EXPECT_GT(asked.script_reading_share, usual.script_reading_share);
}

TEST(CapturePlan, WallTimeReadsBlockedStacksAndNeedsPtrace) {
  const CapturePlan plan = plan_capture({.options = {.waits = false}, .is_wall = true}, {});
  EXPECT_EQ(plan.sampler, SamplerKind::ptrace);
  EXPECT_TRUE(plan.ledger.with_wait_stacks);
  EXPECT_THROW(plan_capture({.options = {SamplerKind::perf}, .is_wall = true}, {}), Error);
}

TEST(CapturePlan, FramePointersLeaveNoStackForScriptsOrStops) {
  const CapturePlan plan = plan_capture({.options = {.unwind = Unwinding::frame_pointers}}, {});
  EXPECT_FALSE(plan.reads_scripts);
  EXPECT_FALSE(plan.stop_interval);
}

}  // namespace
}  // namespace stackwire::native
