// Feeds the ledger the events of made-up threads, whose true times are known.
#include <gmock/gmock.h>

#include <random>

#include "tests/support/event_log.h"
#include "tests/support/profiles.h"

namespace stackwire::native {
namespace {

constexpr int kSeeds = 60;
constexpr int kPid = 100;
constexpr Duration kTickLength = std::chrono::milliseconds(1);
constexpr Timestamp kBirth{std::chrono::seconds(5)};

/// Which samplers report.
enum class Reporting : std::uint8_t { switches_and_ticks, polls_and_ticks, polls_and_stops };

struct TrueTimes {
  Duration cpu{};
  Duration kernel{};
  Duration blocked{};
  Duration preempted{};
  Duration stopped{};
  Timestamp end = kBirth;
};

class Simulation {
 public:
  explicit Simulation(unsigned seed) : random_(seed), reporting_(Reporting(seed % 3)) {
    for (int tid = kPid; tid < kPid + 3; ++tid) truth[tid] = live(tid);
    std::ranges::stable_sort(records, {}, &Record::time);
  }

  /// Drops, repeats, swaps and distorts about one record in ten.
  void damage() {
    for (Record& record : records) {
      if (below(10) != 0) continue;
      switch (below(7)) {
        case 0: record.body = MarkerRecord{}; break;
        case 1: record = records[below(records.size())]; break;
        case 2: std::swap(record, records[below(records.size())]); break;
        case 3: record.time += length_below(20'000) - length_below(20'000); break;
        case 4: record.body = LossRecord{loss::kLostByKernel}; break;
        case 5: record.body = below(2) == 0 ? Body(ExitRecord{}) : NameRecord{"new", true}; break;
        default:
          record.body =
              CpuReading{length_below(900'000),
                         length_below(900'000),
                         length_below(900'000),
                         below(2) == 0,
                         below(8) == 0,
                         {{below(1000), below(2) == 0, record.time + length_below(9000)}}};
      }
    }
  }

  /// The ledger asserts its two sums for each thread at the end of each batch.
  Profile replay() {
    testing::LedgerRun run(
        {.with_switches = reporting_ == Reporting::switches_and_ticks,
         .with_wait_stacks = true,
         .cpu_rules = {{kTickLength, reporting_ != Reporting::polls_and_stops, 2}}});
    Timestamp latest;
    for (const Record& record : records) {
      // A live batch ends after the polls that bring it up to date, so no poll is left behind.
      if (record.time > latest && below(150) == 0) run.close_batch(latest);
      latest = std::max(latest, record.time);
      run.add(record, below(2) == 0 ? "main;a" : "main;b");
    }
    return run.finish(latest);
  }

  [[nodiscard]] bool has_switches() const { return reporting_ == Reporting::switches_and_ticks; }

  std::vector<Record> records;
  std::map<int, TrueTimes> truth;

 private:
  using Body = decltype(Record::body);
  using To = SwitchRecord::To;

  std::size_t below(std::size_t limit) { return random_() % limit; }
  Duration length_below(std::size_t microseconds) {
    return std::chrono::microseconds(1 + below(microseconds));
  }

  TrueTimes live(int tid) {
    TrueTimes times;
    std::uint64_t waits = 0;
    const auto add = [&](Body body) { records.push_back({times.end, kPid, tid, std::move(body)}); };
    const auto pass = [&](Duration& total, Duration length) {
      total += length;
      times.end += length;
    };
    const auto note = [&](To state) {
      if (has_switches()) add(SwitchRecord{state, below(2)});
      if (has_switches() && below(20) != 0) return;
      CpuReading reading{times.cpu, times.preempted, times.kernel, true};
      if (!has_switches()) reading.schedule = {waits, state == To::blocked, times.end};
      add(reading);
    };
    add(ForkRecord{kPid, kPid});
    note(To::running);
    for (int step = 0; step < 300; ++step) {
      const bool in_kernel = below(4) == 0;
      for (Duration left = length_below(2500); left > Duration{};) {
        const Duration part = std::min(left, kTickLength - times.cpu % kTickLength);
        pass(times.cpu, part);
        times.kernel += in_kernel ? part : Duration{};
        left -= part;
        if (times.cpu % kTickLength != Duration{} || in_kernel ||
            reporting_ == Reporting::polls_and_stops)
          continue;
        add(SampleRecord{.period = static_cast<std::uint64_t>(kTickLength.count()),
                         .origin = below(4) == 0 ? SampleOrigin::unread_tick : SampleOrigin::tick});
      }
      if (below(3) == 0) {
        const Duration length = length_below(200);
        if (has_switches()) add(SwitchRecord{To::blocked});
        pass(times.stopped, length);
        add(CpuReading{times.cpu, times.preempted, times.kernel, true});
        add(SampleRecord{.origin = in_kernel ? SampleOrigin::stop_in_kernel
                                             : SampleOrigin::stop_in_user_mode});
        add(StopRecord{length, true});
        ++waits;
      } else if (below(2) == 0) {
        ++waits;
        note(To::blocked);
        pass(times.blocked, length_below(3000));
      } else {
        note(To::preempted);
        pass(times.preempted, length_below(3000));
      }
      note(To::running);
    }
    ++waits;
    note(To::blocked);
    add(CpuReading{times.cpu, times.preempted, times.kernel, true});
    add(ExitRecord{});
    return times;
  }

  std::mt19937 random_;
  Reporting reporting_;
};

Duration cpu_time_in(const Profile& profile, const Thread& thread) {
  Duration total{};
  for (const Sample sample : thread.samples(profile.default_metric())) {
    EXPECT_GE(sample.weight(), 0);
    total += Duration(sample.weight());
  }
  return total;
}

Duration waited(const Thread& thread, WaitKind kind) {
  Duration total{};
  for (const Wait& wait : thread.waits)
    total += wait.kind == kind ? wait.time.length() : Duration{};
  return total;
}

TEST(LedgerProperty, ShowsTheTrueTimesOfRandomThreads) {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    Simulation simulation(seed);
    const Profile profile = simulation.replay();
    ASSERT_EQ(profile.threads.size(), simulation.truth.size());
    for (const Thread& thread : profile.threads) {
      const TrueTimes& truth = simulation.truth.at(static_cast<int>(thread.tid));
      // Unattributed time has no row until it adds up to 20 ms.
      EXPECT_LE(cpu_time_in(profile, thread), truth.cpu);
      EXPECT_GE(cpu_time_in(profile, thread), truth.cpu - std::chrono::milliseconds(20));
      EXPECT_EQ(thread.watched, (TimeRange{kBirth, truth.end}));
      // Polls know the sums, but a batch that ends between two of them fixes a guess.
      const Duration tolerance = simulation.has_switches() ? Duration{} : (truth.end - kBirth) / 20;
      EXPECT_LE(abs(waited(thread, WaitKind::blocked) - truth.blocked), tolerance);
      EXPECT_LE(abs(waited(thread, WaitKind::preempted) - truth.preempted), tolerance);
      EXPECT_LE(abs(thread.stopped - truth.stopped), tolerance);
    }
  }
}

TEST(LedgerProperty, KeepsItsSumsForDamagedEvents) {
  Duration cpu_time{};
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    Simulation simulation(seed);
    simulation.damage();
    const Profile profile = simulation.replay();
    for (const Thread& thread : profile.threads) {
      cpu_time += cpu_time_in(profile, thread);
      EXPECT_LE(waited(thread, WaitKind::blocked) + waited(thread, WaitKind::preempted),
                thread.watched.value_or(TimeRange{}).length());
    }
  }
  EXPECT_GT(cpu_time, Duration{});
}

TEST(LedgerProperty, SettledTimeAddsUpToTheCpuTimeUsed) {
  for (unsigned seed = 0; seed < 20 * kSeeds; ++seed) {
    std::mt19937 random(seed);
    const auto length = [&](unsigned limit) { return std::chrono::microseconds(random() % limit); };
    CpuAccount account({kTickLength, seed % 2 == 0, 4});
    Duration handed_over{};
    Timestamp now = kBirth;
    for (int step = 1; step <= 100; ++step) {
      now += length(3000);
      account.note_cpu(random() % 4);
      if (random() % 2 == 0) account.add_running({now - length(3000), now});
      if (random() % 30 == 0) account.note_lost_samples();
      if (random() % 5 == 0)
        account.add_reading(
            now, {length(200'000), {}, length(200'000), random() % 2 == 0, random() % 9 == 0});
      account.add_sample({now, StackId{1}, kTickLength}, SampleOrigin(random() % 4),
                         random() % 2 == 0);
      if (step % 10 != 0) continue;
      const CpuAccount::Entries entries = account.settle(step % 50 == 0);
      for (const Sample& sample : entries.samples) handed_over += sample.duration;
      for (const TimeRange& time : entries.kernel) handed_over += time.length();
      for (const TimeRange& time : entries.unattributed) handed_over += time.length();
      ASSERT_GE(account.undecided(), Duration{}) << seed;
      ASSERT_EQ(handed_over + account.undecided(), account.totals().used) << seed;
    }
    ASSERT_EQ(handed_over, account.totals().used) << seed;
  }
}

}  // namespace
}  // namespace stackwire::native
