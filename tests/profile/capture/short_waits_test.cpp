#include <gmock/gmock.h>

#include <random>

#include "profile/capture/open_awaits.h"
#include "tests/support/event_log.h"
#include "tests/support/profiles.h"

namespace stackwire::native {
namespace {

/// A thread that blocks again and again, and is read every 2 ms as the live sampler reads it.
class SampledWaits : public ::testing::Test {
 protected:
  /// `queued` is the time from the wake-up until the thread gets a CPU.
  void wait(const std::string& place, std::int64_t microseconds, std::int64_t queued = 0) {
    constexpr std::int64_t kTimeToRead = 30;
    add(now_, SwitchRecord{SwitchRecord::To::blocked});
    while (next_read_ < now_) next_read_ += between(1500, 2500);
    std::int64_t woken = now_ + microseconds;
    if (pause_start_ && *pause_start_ < woken) woken = std::max(woken, pause_machine());
    const std::int64_t end = woken + queued;
    truth_[place] += end - now_;
    if (next_read_ + kTimeToRead < woken) {
      add(next_read_, SampleRecord{.wait = std::make_shared<const WaitFacts>()}, place);
    } else if (next_read_ < end) {
      add(next_read_, SwitchRecord{SwitchRecord::To::woken});
    }
    add(end, SwitchRecord{});
    now_ = end + 20;
    if (now_ < next_batch_) return;
    run_.close_batch(testing::at_us(now_));
    next_batch_ = now_ + 250'000;
  }

  /// On busy cores, one wake-up in five is followed by up to 3 ms without a CPU.
  std::int64_t time_queued() {
    return random_() % 5 == 0 ? static_cast<std::int64_t>(random_() % 3000) : 0;
  }

  /// Stops both the thread and its reader for a third of the time.
  void start_pauses() { pause_start_ = now_; }

  /// The recorded time of each place, over the true one.
  std::map<std::string, double> ratios() {
    const Profile profile = run_.finish(testing::at_us(now_));
    std::map<std::string, double> result;
    for (const Wait& each : profile.threads.at(0).waits) {
      const std::string place = testing::names_of(profile, each.stack);
      result[place] += static_cast<double>(to_microseconds(each.time.length())) /
                       static_cast<double>(truth_.contains(place) ? truth_[place] : now_);
    }
    return result;
  }

 private:
  std::int64_t between(std::int64_t least, std::int64_t most) {
    return least + static_cast<std::int64_t>(random_()) % (most - least);
  }

  /// Returns the end of the pause. A read that falls into it takes place afterwards.
  std::int64_t pause_machine() {
    const std::int64_t start = std::max(pause_start_.value_or(now_), now_);
    const std::int64_t end = start + between(500, 3000);
    if (start <= next_read_ && next_read_ < end) {
      if (end - next_read_ > 250)
        add(std::max(next_read_, end - 500), SwitchRecord{SwitchRecord::To::paused});
      next_read_ = end;
    }
    pause_start_ = end + between(1000, 6000);
    return end;
  }

  void add(std::int64_t time, decltype(Record::body) body, std::string_view stack = {}) {
    run_.add({testing::at_us(time), 7, 7, std::move(body)}, stack);
  }

  testing::LedgerRun run_{{.with_switches = true, .with_wait_stacks = true}};
  // NOLINTNEXTLINE(cert-msc32-c,cert-msc51-cpp): the test must be repeatable.
  std::minstd_rand random_{1};
  std::int64_t now_ = 1000;
  std::int64_t next_read_ = 0;
  std::int64_t next_batch_ = 0;
  std::optional<std::int64_t> pause_start_;
  std::map<std::string, std::int64_t> truth_;
};

TEST_F(SampledWaits, EachPlaceHasItsTimeWhateverTheLengthOfItsWaits) {
  for (int round = 0; round < 1500; ++round) {
    for (int i = 0; i < 5; ++i) wait("tiny", 70);
    wait("short", 300);
    wait("as_short", 400);
    wait("long", 3000);
  }
  std::map<std::string, double> found = ratios();
  for (const char* place : {"tiny", "short", "as_short", "long"})
    EXPECT_NEAR(found[place], 1, 0.1) << place;
}

TEST_F(SampledWaits, AShortWaitThatIsProlongedByBusyCoresKeepsItsPlace) {
  for (int round = 0; round < 1500; ++round) {
    for (int i = 0; i < 8; ++i) wait("quick", 200, time_queued());
    for (int i = 0; i < 2; ++i) wait("middling", 800, time_queued());
    wait("slow", 3100, time_queued());
  }
  std::map<std::string, double> found = ratios();
  for (const char* place : {"quick", "middling", "slow"})
    EXPECT_NEAR(found[place], 1, 0.1) << place;
}

TEST_F(SampledWaits, AShortWaitThatSpansAPauseOfTheMachineKeepsItsPlace) {
  start_pauses();
  for (int round = 0; round < 1500; ++round) {
    for (int i = 0; i < 8; ++i) wait("quick", 200);
    for (int i = 0; i < 2; ++i) wait("middling", 800);
    wait("slow", 3100);
  }
  std::map<std::string, double> found = ratios();
  for (const char* place : {"quick", "middling", "slow"})
    EXPECT_NEAR(found[place], 1, 0.1) << place;
}

TEST_F(SampledWaits, ShortWaitsAreNotAddedToALongOne) {
  for (int round = 0; round < 100; ++round) {
    for (int i = 0; i < 100; ++i) wait("too_short_to_read", 10);
    wait("long", 5000);
  }
  std::map<std::string, double> found = ratios();
  EXPECT_NEAR(found["long"], 1, 1e-9);
  EXPECT_GT(found["(short waits)"], 0.1);
}

TEST(OpenAwaitIntervals, AreCutAtAFlushAndCountedOnce) {
  std::vector<std::string> written;
  OpenAwaits awaits([&](std::int32_t /*pid*/, const AwaitRecord& await, Timestamp end) {
    written.push_back(fmt::format("{} {}-{} {}", await.state->name,
                                  to_microseconds(await.since.time_since_epoch()),
                                  to_microseconds(end.time_since_epoch()), await.is_new_wait));
  });
  const auto state = [](const char* name) {
    return std::make_shared<const SuspendedTask>(SuspendedTask{name});
  };
  awaits.add(7, {1, testing::at_us(10), state("first")});
  awaits.close_batch(testing::at_us(20), false);
  awaits.close_batch(testing::at_us(30), true);
  // This change was seen after the flush, and is dated before it.
  awaits.add(7, {1, testing::at_us(25), state("second")});
  awaits.add(7, {2, testing::at_us(35), state("other")});
  awaits.add(7, {2, testing::at_us(40)});
  awaits.end_process(7, testing::at_us(50));
  EXPECT_THAT(written,
              ::testing::ElementsAre("first 10-30 true", "other 35-40 true", "second 30-50 true"));
}

}  // namespace
}  // namespace stackwire::native
