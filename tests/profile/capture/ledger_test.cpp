#include "profile/capture/ledger.h"

#include <gmock/gmock.h>

#include "tests/support/event_log.h"
#include "tests/support/profiles.h"

namespace stackwire::native {
namespace {

using std::chrono::milliseconds;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Pair;

Timestamp at_ms(std::int64_t time) { return testing::at_us(1000 * (1000 + time)); }

/// The ledger of process 7, with an interval of a millisecond.
class Accounting : public ::testing::Test {
 protected:
  void begin(bool has_ticks, bool is_wall = false) {
    run_.emplace(Ledger::Options{.with_wait_stacks = true,
                                 .cpu_rules = {{milliseconds(1), has_ticks, 1}},
                                 .is_wall = is_wall});
    add(0, NameRecord{"app"});
  }
  void add(std::int64_t time, decltype(Record::body) body, std::string_view stack = {},
           int tid = 7) {
    run_->add({at_ms(time), 7, tid, std::move(body)}, stack);
  }
  void tick(std::int64_t from, std::int64_t to, std::string_view stack, int step = 1) {
    const SampleOrigin origin = stack.empty() ? SampleOrigin::unread_tick : SampleOrigin::tick;
    for (std::int64_t time = from; time < to; time += step)
      add(time, SampleRecord{.period = 1'000'000, .origin = origin}, stack);
  }
  void read(std::int64_t time, std::int64_t cpu, std::int64_t in_kernel) {
    add(time, CpuReading{milliseconds(cpu), {}, milliseconds(in_kernel), true});
  }
  void stop(std::int64_t time, SampleOrigin origin, std::string_view stack) {
    add(time, SampleRecord{.origin = origin}, stack);
  }

  /// Adds threads that each use `cpu` milliseconds and exit. They have a sample if `stack` is
  /// given.
  void add_short_threads(int count, const char* name, std::int64_t cpu, std::string_view stack) {
    for (int i = 0; i < count; ++i) {
      const int tid = ++last_tid_;
      add(1, NameRecord{name + std::to_string(tid)}, {}, tid);
      if (!stack.empty()) add(1, SampleRecord{.period = 1'000'000}, stack, tid);
      add(1, CpuReading{milliseconds(cpu), {}, Duration{}, true}, {}, tid);
      add(1, ExitRecord{}, {}, tid);
    }
  }

  /// The milliseconds of each stack, in all threads.
  std::map<std::string, std::int64_t> finish(std::int64_t time) {
    profile_ = run_->finish(at_ms(time));
    std::map<std::string, std::int64_t> totals;
    for (const Thread& thread : profile_.threads) {
      for (const Sample sample : thread.samples(profile_.default_metric()))
        totals[testing::names_of(profile_, sample.stack)] += sample.weight();
    }
    for (auto& [stack, total] : totals) total = (total + 500'000) / 1'000'000;
    std::erase_if(totals, [](const auto& entry) { return entry.second == 0; });
    return totals;
  }

  std::optional<testing::LedgerRun> run_;
  Profile profile_;
  int last_tid_ = 7;
};

TEST_F(Accounting, CpuTimeWithoutTicksCountsAsKernelTime) {
  begin(true);
  tick(0, 400, "work", 4);
  read(400, 400, 300);
  EXPECT_THAT(finish(400), ElementsAre(Pair("(kernel)", 300), Pair("work", 100)));
}

TEST_F(Accounting, TicksNeverAddUpToMoreThanTheThreadUsed) {
  begin(true);
  tick(0, 150, "a");
  tick(150, 200, "b");
  read(200, 100, 0);
  EXPECT_THAT(finish(200), ElementsAre(Pair("a", 75), Pair("b", 25)));
}

TEST_F(Accounting, KernelTimeIsLimitedByTheReportedSystemTime) {
  begin(true);
  tick(0, 1000, "work", 2);
  read(1000, 900, 0);
  EXPECT_THAT(finish(1000), ElementsAre(Pair("(kernel)", 20), Pair("work", 880)));
}

TEST_F(Accounting, PerCpuTicksAreNotScaledToTheThreadsCpuTime) {
  run_.emplace(
      Ledger::Options{.cpu_rules = {{.interval = milliseconds(1), .has_ticks_of_cpus = true}}});
  tick(0, 400, "work", 4);
  read(400, 130, 30);
  EXPECT_THAT(finish(400), ElementsAre(Pair("work", 100)));
}

TEST_F(Accounting, ParkedThreadsKeepTheirWaitsAndStacksOverManyBatches) {
  constexpr int kThreads = 300;
  run_.emplace(Ledger::Options{.with_switches = true, .with_wait_stacks = true});
  const auto sleeps = std::make_shared<const WaitFacts>(WaitFacts{WaitCause::sleep});
  for (int tid = 7; tid < 7 + kThreads; ++tid) {
    add(0, SwitchRecord{SwitchRecord::To::blocked}, {}, tid);
    add(0, SampleRecord{.wait = sleeps}, "park" + std::to_string(tid), tid);
  }
  for (std::int64_t batch = 1; batch <= 12; ++batch) {
    if (batch == 4) add(950, SwitchRecord{SwitchRecord::To::running}, {}, 8);
    run_->close_batch(at_ms(250 * batch));
  }
  finish(3100);
  ASSERT_EQ(profile_.threads.size(), kThreads);
  for (const Thread& thread : profile_.threads) {
    ASSERT_EQ(thread.waits.size(), 1) << thread.tid;
    EXPECT_EQ(thread.waits[0].time.length(), milliseconds(thread.tid == 8 ? 950 : 3100));
    EXPECT_EQ(testing::names_of(profile_, thread.waits[0].stack),
              "park" + std::to_string(thread.tid));
  }
}

TEST_F(Accounting, UnreadTicksGoToTheNextSample) {
  begin(true);
  tick(0, 3, "");
  run_->close_batch(at_ms(3));
  tick(3, 4, "a");
  tick(4, 5, "b");
  EXPECT_THAT(finish(5), ElementsAre(Pair("a", 4), Pair("b", 1)));
  EXPECT_EQ(profile_.sample_count(), 2);
}

TEST_F(Accounting, AStopInTheKernelGivesCallersOnlyToTimeInTheKernel) {
  begin(true);
  tick(0, 40, "load", 2);
  read(40, 41, 20);
  stop(40, SampleOrigin::stop_in_kernel, "load;stat");
  stop(41, SampleOrigin::stop_in_user_mode, "other");
  EXPECT_THAT(finish(41),
              ElementsAre(Pair("(kernel)", 1), Pair("load", 20), Pair("load;stat", 20)));
}

TEST_F(Accounting, SamplesInSystemCallsAreLimitedByTheSystemTime) {
  begin(false);
  read(50, 50, 10);
  stop(50, SampleOrigin::stop_in_kernel, "clock");
  read(60, 60, 10);
  stop(60, SampleOrigin::stop_in_user_mode, "work");
  EXPECT_THAT(finish(60), ElementsAre(Pair("clock", 15), Pair("work", 45)));
}

TEST_F(Accounting, TheTimeOfLostSamplesIsNotKernelTime) {
  begin(true);
  tick(0, 100, "work");
  add(200, LossRecord{loss::kLostByKernel, 100});
  read(200, 200, 0);
  EXPECT_THAT(finish(200), ElementsAre(Pair("(not sampled)", 99), Pair("work", 101)));
}

TEST_F(Accounting, TheRestOfAnIntervalGoesToASampleOfAnEarlierBatch) {
  begin(true);
  tick(0, 2, "work");
  run_->close_batch(at_ms(10));
  read(20, 3, 0);
  add(21, ExitRecord{});
  EXPECT_THAT(finish(30), ElementsAre(Pair("work", 3)));
}

TEST_F(Accounting, AnOrdinaryProgramHasNoRowForUnattributedTime) {
  begin(true);
  tick(0, 500, "work");
  read(500, 500, 0);
  add(500, ProcessReading{milliseconds(504), true});
  EXPECT_THAT(finish(500), ElementsAre(Pair("work", 500)));
  EXPECT_THAT(profile_.notices(), IsEmpty());
}

TEST_F(Accounting, ProcessTimeBeyondItsThreadsIsShownAsNotSampled) {
  begin(false);
  read(100, 100, 0);
  stop(100, SampleOrigin::stop_in_user_mode, "work");
  add(200, ProcessReading{milliseconds(400)});
  add(200, ProcessReading{milliseconds(400), true});
  EXPECT_THAT(finish(200), ElementsAre(Pair("(not sampled)", 300), Pair("work", 100)));
  ASSERT_EQ(profile_.threads.size(), 1);
  EXPECT_EQ(profile_.threads[0].name, "app");
}

TEST_F(Accounting, ThreadsWithoutASampleAreShownUnderTheStacksOfSimilarThreads) {
  begin(true);
  add_short_threads(30, "pool", 1, "parse");
  add_short_threads(10, "pool", 1, "render");
  add_short_threads(40, "pool", 1, "");
  add_short_threads(5, "timer", 1, "");
  EXPECT_THAT(finish(10), ElementsAre(Pair("(not sampled)", 5), Pair("parse", 30),
                                      Pair("parse;(not sampled)", 30), Pair("render", 10),
                                      Pair("render;(not sampled)", 10)));
}

TEST_F(Accounting, AFewSampledThreadsDoNotRepresentTheirGroup) {
  begin(true);
  add_short_threads(30, "pool", 1, "finish");
  add_short_threads(31, "pool", 1, "");
  add_short_threads(7, "small pool", 1, "parse");
  add_short_threads(2, "small pool", 1, "");
  EXPECT_THAT(finish(10),
              ElementsAre(Pair("(not sampled)", 33), Pair("finish", 30), Pair("parse", 7)));
}

TEST_F(Accounting, LongThreadsDoNotRepresentShortOnes) {
  begin(true);
  add_short_threads(40, "pool", 2, "parse");
  add_short_threads(30, "pool", 1, "");
  EXPECT_EQ(finish(10).at("(not sampled)"), 30);
}

TEST_F(Accounting, TimeFromBeforeTheRecordingDoesNotCount) {
  begin(true);
  add(0,
      CpuReading{
          .cpu_time = milliseconds(9000), .kernel_time = milliseconds(4000), .is_baseline = true});
  tick(0, 100, "work");
  read(100, 9100, 4000);
  EXPECT_THAT(finish(100), ElementsAre(Pair("work", 100)));
}

TEST_F(Accounting, InWallTimeAWaitsStackStandsForTheShortWaitsBeforeIt) {
  begin(false, true);
  add(0, CpuReading{.schedule = {{0, false, {}}}});
  add(100, CpuReading{.schedule = {{200, true, {}}}});
  add(100, SampleRecord{.wait = std::make_shared<WaitFacts>()}, "query;recv");
  EXPECT_THAT(finish(150), ElementsAre(Pair("query;recv", 150)));
}

}  // namespace
}  // namespace stackwire::native
