#include "profile/capture/wait_tracker.h"

#include <gmock/gmock.h>

#include "tests/support/profiles.h"

namespace stackwire::native {
namespace {

using std::chrono::microseconds;
using testing::at_us;
using ::testing::ElementsAre;

class WaitTracking : public ::testing::Test {
 protected:
  using To = SwitchRecord::To;

  void switch_to(std::int64_t time, To state) { tracker_.add_switch(at_us(time), state, done_); }

  struct Poll {
    std::int64_t cpu = 0;
    std::int64_t queued = 0;
    std::uint64_t waits = 0;
    bool is_blocked = false;
    std::int64_t unchanged_until = 0;
  };
  void poll(std::int64_t time, const Poll& seen) {
    tracker_.add_reading(at_us(time),
                         {.cpu_time = microseconds(seen.cpu),
                          .queued_time = microseconds(seen.queued),
                          .schedule = {{seen.waits, seen.is_blocked, at_us(seen.unchanged_until)}}},
                         done_);
  }

  /// "ACTIVITY START-END" for each stretch up to `end`, and the id of its stack if it has one.
  std::vector<std::string> life_until(std::int64_t end, bool keeps_young_wait = false) {
    tracker_.close_batch(at_us(end), keeps_young_wait, done_);
    EXPECT_TRUE(tracker_.is_balanced());
    constexpr std::array kNames = {"running", "blocked", "preempted", "stopped"};
    std::vector<std::string> lines;
    for (const Stretch& stretch : std::exchange(done_, {})) {
      std::string& line =
          lines.emplace_back(fmt::format("{} {}-{}", kNames.at(index_of(stretch.activity)),
                                         to_microseconds(stretch.time.start.time_since_epoch()),
                                         to_microseconds(stretch.time.end.time_since_epoch())));
      if (stretch.count > 1) line += fmt::format(" x{}", stretch.count);
      if (stretch.explanation) line += fmt::format(" at {}", index_of(stretch.explanation->stack));
    }
    return lines;
  }

  WaitTracker tracker_;
  WaitTracker::Stretches done_;
};

TEST_F(WaitTracking, ANewThreadWaitsForItsFirstCpu) {
  switch_to(100, To::runnable);
  switch_to(130, To::running);
  switch_to(200, To::blocked);
  EXPECT_THAT(life_until(500),
              ElementsAre("preempted 100-130", "running 130-200", "blocked 200-500"));
}

TEST_F(WaitTracking, AStopByPtraceIsNotTheProgramsWait) {
  switch_to(100, To::running);
  switch_to(200, To::blocked);
  tracker_.add_stop(at_us(280), {microseconds(70), true});
  switch_to(300, To::running);
  EXPECT_THAT(life_until(400),
              ElementsAre("running 100-200", "stopped 200-300", "running 300-400"));
}

TEST_F(WaitTracking, ALongWaitForACpuAfterAStopIsAPreemption) {
  switch_to(200, To::preempted);
  tracker_.add_stop(at_us(240), {microseconds(30), false});
  switch_to(3000, To::running);
  EXPECT_THAT(life_until(3000), ElementsAre("stopped 200-240", "preempted 240-3000"));
}

TEST_F(WaitTracking, APreemptionByTheReaderDoesNotHideARealWait) {
  switch_to(200, To::blocked);
  tracker_.add_stop(at_us(240), {microseconds(30), false});
  EXPECT_THAT(life_until(900), ElementsAre("blocked 200-900"));
}

TEST_F(WaitTracking, AStackAppliesToTheWholeWaitAndToNoOther) {
  switch_to(100, To::blocked);
  tracker_.explain(at_us(700), {StackId{7}}, done_);
  switch_to(900, To::running);
  switch_to(1000, To::blocked);
  tracker_.explain(at_us(800), {StackId{8}}, done_);
  EXPECT_THAT(life_until(1200),
              ElementsAre("blocked 100-900 at 7", "running 900-1000", "blocked 1000-1200"));
}

TEST_F(WaitTracking, ARecentWaitIsHeldBackUntilItsStackIsKnown) {
  switch_to(100, To::blocked);
  EXPECT_THAT(life_until(300, true), ElementsAre());
  tracker_.explain(at_us(700), {StackId{7}}, done_);
  EXPECT_THAT(life_until(900, true), ElementsAre("blocked 100-900 at 7"));
}

TEST_F(WaitTracking, PolledWaitsAddUpToTheSchedulersTotals) {
  poll(1000, {.cpu = 50, .waits = 1});
  poll(31'000, {.cpu = 10'050, .queued = 5000, .waits = 41});
  EXPECT_THAT(life_until(31'000),
              ElementsAre("preempted 1000-6000", "running 6000-16000", "blocked 16000-31000 x40"));
}

TEST_F(WaitTracking, PollsDoNotCountStopsAsWaits) {
  poll(1000, {});
  tracker_.add_stop(at_us(9000), {microseconds(400), true});
  tracker_.add_stop(at_us(19'000), {microseconds(100), false});
  poll(31'000, {.cpu = 29'500, .queued = 100, .waits = 1});
  EXPECT_THAT(life_until(31'000), ElementsAre("running 1000-30500", "stopped 30500-31000"));
}

TEST_F(WaitTracking, AParkedThreadIsBlockedUntilAPollFindsThatItHasRun) {
  poll(1000, {.waits = 1, .is_blocked = true});
  EXPECT_THAT(life_until(50'000), ElementsAre("blocked 1000-50000"));
  poll(90'000, {.cpu = 2000, .waits = 1, .unchanged_until = 88'000});
  EXPECT_THAT(life_until(90'000), ElementsAre("blocked 50000-88000", "running 88000-90000"));
}

}  // namespace
}  // namespace stackwire::native
