#include <gmock/gmock.h>

#include "tests/support/profiles.h"

namespace stackwire::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;

/// A thread sampled once for each millisecond of CPU time, at these times.
Profile cpu_clock_profile(const std::vector<std::int64_t>& times) {
  ProfileBuilder builder;
  const ThreadIndex thread = builder.thread(builder.process(1), 1, Pacing::cpu_clock);
  for (const std::int64_t time : times) {
    builder.add_sample(thread, {at_us(time), stack_of(builder, "f"), 1ms});
  }
  return std::move(builder).finish();
}

TEST(Durations, AGapIsIdle) {
  const Profile profile = profile_of({{0, "a"},
                                      {1000, "a"},
                                      {2000, "a"},
                                      {10'002'000, "b"},
                                      {10'003'000, "b"},
                                      {10'004'000, "b"}});
  EXPECT_EQ(Duration(make_report(profile).total), 6ms);
}

TEST(Durations, JitterIsNotIdleTime) {
  EXPECT_THAT(timeline_of(profile_of({{0, "a"}, {1000, "b"}, {3500, "c"}, {4400, "d"}})),
              ElementsAre("0+1000 a", "1000+2500 b", "3500+900 c", "4400+1000 d"));
}

TEST(Durations, ObservedSpacingOutweighsTheNominalPeriod) {
  ProfileBuilder builder;
  const ThreadIndex thread = builder.thread(builder.process(1), 1, Pacing::observed);
  builder.set_nominal_period(thread, 250us);
  for (std::int64_t i = 0; i < 10; ++i) {
    builder.add_sample(thread, {at_us(i * 1000), stack_of(builder, "f")});
  }
  EXPECT_EQ(Duration(make_report(std::move(builder).finish()).total), 10ms);
}

TEST(Durations, AThreadThatWakesRarelyIsNotBusyBetweenItsSamples) {
  ProfileBuilder builder;
  const ProcessIndex process = builder.process(1);
  const ThreadIndex busy = builder.thread(process, 1, Pacing::observed);
  const ThreadIndex sleeper = builder.thread(process, 2, Pacing::observed);
  for (std::int64_t i = 0; i < 3000; ++i) {
    builder.add_sample(busy, {at_us(i * 1000), stack_of(builder, "work")});
    if (i % 1000 == 0) builder.add_sample(sleeper, {at_us(i * 1000), stack_of(builder, "tick")});
  }
  EXPECT_EQ(Duration(make_report(std::move(builder).finish()).threads[1].total), 3ms);
}

TEST(Durations, WhereIdleIsMarkedASampleLastsUntilTheNext) {
  const Profile profile =
      profile_of({{0, "a"}, {100, "b"}, {50'000, ""}, {50'100, "c"}}, Pacing::marks_idle);
  EXPECT_THAT(timeline_of(profile),
              ElementsAre("0+100 a", "100+49900 b", "50000+100 ", "50100+100 c"));
}

TEST(Durations, CpuClockSamplesTouchDespiteJitterAndStopAtPreemption) {
  EXPECT_THAT(timeline_of(cpu_clock_profile({0, 1040, 2000, 3000, 5000})),
              ElementsAre("0+1040 f", "1040+960 f", "2000+1000 f", "3000+1000 f", "5000+1000 f"));
}

TEST(Durations, ManyShortSleepsAreNotCountedAsCpuTime) {
  std::vector<std::int64_t> times(1000);
  for (std::size_t i = 0; i < times.size(); ++i) times[i] = static_cast<std::int64_t>(i) * 1200;
  EXPECT_NEAR(to_microseconds(Duration(make_report(cpu_clock_profile(times)).total)), 1'000'000,
              1000);
}

TEST(Durations, SamplesAreSortedFirst) {
  EXPECT_THAT(timeline_of(profile_of({{200, "c"}, {0, "a"}, {100, "b"}})),
              ElementsAre("0+100 a", "100+100 b", "200+100 c"));
}

}  // namespace
}  // namespace stackwire::testing
