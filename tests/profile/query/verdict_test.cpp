#include "profile/query/verdict.h"

#include <gmock/gmock.h>

#include <cmath>
#include <map>
#include <numbers>
#include <random>

#include "profile/query/measures.h"

namespace stackwire::testing {
namespace {

/// A shared machine: its speed drifts, its load comes and goes, some runs stall, and the second run
/// of a pair finds the caches warm.
class NoisyMachine {
 public:
  /// Runs pairs as `compare` does, until the verdict is settled or `most_pairs` have run.
  Assessment compare(double cpu_factor, double wait_ms = 0, std::size_t most_pairs = 100) {
    std::vector<Measurements> before;
    std::vector<Measurements> after;
    while (true) {
      const bool old_is_first = chance(0.5);
      if (old_is_first) before.push_back(run(1, 0));
      after.push_back(run(cpu_factor * (old_is_first ? kWarm : 1), wait_ms));
      if (!old_is_first) before.push_back(run(kWarm, 0));
      Assessment so_far = assess(before, after, TestKind::sign, kUsualLimit);
      if (so_far.is_settled(false) || before.size() == most_pairs) return so_far;
    }
  }

  /// The standard library's distributions differ between its implementations, so these are made
  /// from the generator's own numbers.
  double uniform() { return (static_cast<double>(random_()) + 0.5) / 0x1p32; }
  bool chance(double share) { return uniform() < share; }
  double noise(double deviation) {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return std::exp(deviation * radius * std::cos(2 * std::numbers::pi * uniform()));
  }

 private:
  static constexpr double kWarm = 0.97;

  Measurements run(double cpu_factor, double wait_ms) {
    speed_ = std::pow(speed_, 0.98) * noise(0.04);
    if (chance(0.1)) is_loaded_ = !is_loaded_;
    const double cpu_ms = 100 * cpu_factor * speed_ * noise(0.03) * (is_loaded_ ? 1.2 : 1);
    double wall_ms = cpu_ms * (is_loaded_ ? 1 + uniform() : 1) + wait_ms;
    if (chance(0.03)) wall_ms *= 5;
    return measurements_of(Duration(std::llround(wall_ms * 1e6)),
                           Duration(std::llround(cpu_ms * 1e6)), std::llround(200e6 * noise(0.03)));
  }

  std::mt19937 random_{1};
  double speed_ = 1;
  bool is_loaded_ = false;
};

std::map<Verdict, int> verdicts_of(int comparisons, double cpu_factor) {
  NoisyMachine machine;
  std::map<Verdict, int> counts;
  for (int i = 0; i < comparisons; ++i) ++counts[machine.compare(cpu_factor).verdict()];
  for (const auto& [verdict, count] : counts)
    ::testing::Test::RecordProperty(std::string(to_string(verdict)), count);
  return counts;
}

TEST(Verdict, AProgramRarelyDiffersFromItself) {
  std::map<Verdict, int> counts = verdicts_of(500, 1);
  EXPECT_LE(counts[Verdict::slower] + counts[Verdict::faster], 10);
  EXPECT_GE(counts[Verdict::same], 250);
}

TEST(Verdict, ATenthMoreTimeIsCaught) { EXPECT_GE(verdicts_of(500, 1.1)[Verdict::slower], 490); }

TEST(Verdict, WaitingIsCaughtInTheFewestPairs) {
  const Assessment assessment = NoisyMachine().compare(1, 2500);
  EXPECT_EQ(assessment.runs_after, 10);
  EXPECT_THAT(assessment.regressions(),
              ::testing::ElementsAre(assessment.find(MeasureKind::elapsed)));
}

// A test for a fixed number of pairs would fail this several times over.
TEST(Verdict, TheConfidenceIntervalIsValidAfterEveryPair) {
  constexpr int kComparisons = 400;
  constexpr double kErrorRate = 0.1;
  constexpr double kChange = 0.25;
  NoisyMachine machine;
  int missed = 0;
  for (int i = 0; i < kComparisons; ++i) {
    std::vector<double> before;
    std::vector<double> after;
    bool has_missed = false;
    while (before.size() < 100 && !has_missed) {
      before.push_back(machine.noise(0.3));
      after.push_back((1 + kChange) * machine.noise(0.3));
      const auto interval =
          judge(before, after, {.test = TestKind::sign, .error_rate = kErrorRate}).interval;
      has_missed = interval && (interval->first > kChange || interval->second < kChange);
    }
    missed += has_missed ? 1 : 0;
  }
  RecordProperty("missed", missed);
  EXPECT_GT(missed, 0);
  EXPECT_LE(missed, kErrorRate * kComparisons);
}

/// Twelve pairs in which the new program's peak of memory is from `least` to `most` bytes.
Assessment assess_peaks(std::int64_t before, std::int64_t least, std::int64_t most) {
  constexpr Duration kTime = std::chrono::seconds(1);
  const std::vector old_runs(12, measurements_of(kTime, kTime, before));
  std::vector new_runs(12, measurements_of(kTime, kTime, least));
  new_runs[0] = measurements_of(kTime, kTime, most);
  return assess(old_runs, new_runs, TestKind::sign, kUsualLimit);
}

TEST(Verdict, ASignificantButTinyChangeCountsAsTheSame) {
  EXPECT_EQ(assess_peaks(1000 << 20, 1005 << 20, 1005 << 20).verdict(), Verdict::same);
  EXPECT_EQ(assess_peaks(1500 << 10, 2000 << 10, 2000 << 10).verdict(), Verdict::same);
  EXPECT_EQ(assess_peaks(1000 << 20, 1020 << 20, 1020 << 20).verdict(), Verdict::slower);
}

TEST(Verdict, AGateContinuesWhileTheIntervalContainsTheLimit) {
  const Assessment across = assess_peaks(100 << 20, 105 << 20, 120 << 20);
  EXPECT_TRUE(across.is_settled(false));
  EXPECT_FALSE(across.is_settled(true));
  EXPECT_TRUE(assess_peaks(100 << 20, 105 << 20, 108 << 20).is_settled(true));
  EXPECT_TRUE(assess_peaks(100 << 20, 112 << 20, 120 << 20).is_settled(true));
}

TEST(Verdict, TooFewPairsAreUnsure) {
  const Assessment assessment = NoisyMachine().compare(5, 0, 9);
  EXPECT_EQ(assessment.verdict(), Verdict::unsure);
  EXPECT_EQ(assessment.runs_needed(), 10);
}

}  // namespace
}  // namespace stackwire::testing
