#include <gtest/gtest.h>

#include <random>

#include "profile/query/downsample.h"
#include "tests/support/profiles.h"

namespace stackwire::testing {
namespace {

TEST(Downsampling, CountsTheFramesThatDiffer) {
  EXPECT_EQ(count_entries(profile_of(
                {{0, "a;b"}, {1000, "a;b"}, {2000, "a;c;d"}, {3000, "a"}, {99'000, "a;c"}})),
            2 + 1 + 2 + 1 + 2);
}

TEST(Downsampling, KeepsEveryShareAndLeavesGapsBlank) {
  // A loop whose length divides any round number, among work that seldom repeats, and one sleep.
  std::mt19937 random(1);
  std::vector<std::pair<std::int64_t, std::string>> samples;
  samples.reserve(40'000);
  for (std::int64_t i = 0; i < 40'000; ++i) {
    const std::string other =
        "main;part" + std::to_string(random() % 20) + ";f" + std::to_string(random() % 300);
    samples.emplace_back(1000 * i + (i < 20'000 ? 0 : 5'000'000), i % 10 == 0  ? "main;tick"
                                                                  : i % 2 == 0 ? "main;loop;hot"
                                                                               : other);
  }
  const auto whole = std::make_shared<const Profile>(profile_of(samples));
  const std::shared_ptr<const Profile> downsampled = downsample(*whole, 2000);
  EXPECT_LE(count_entries(*downsampled), 2000);
  EXPECT_GT(count_entries(*downsampled), 1000);

  const Report before = make_report(*whole);
  const Report after = make_report(*downsampled);
  EXPECT_EQ(std::pair(Duration(after.total), after.samples),
            std::pair(Duration(before.total), before.samples));
  for (const Report::FunctionRow& row : before.functions) {
    if (Duration(row.total.amount) < Duration(before.total) / 100) continue;
    const Report::FunctionRow kept = function_named(after, row.function.name);
    EXPECT_LT(abs(Duration(kept.total.amount) - Duration(row.total.amount)),
              Duration(before.total) / 100)
        << row.function.name;
    EXPECT_LT(abs(Duration(kept.self.amount) - Duration(row.self.amount)),
              Duration(before.total) / 100)
        << row.function.name;
  }
  for (const Sample sample : downsampled->threads[0].samples({})) {
    EXPECT_TRUE(sample.end() <= at_us(20'000'000) || sample.time >= at_us(25'000'000));
  }
  EXPECT_EQ(downsample(*whole, 0), nullptr);
  EXPECT_EQ(downsample(*downsampled, 2000), nullptr);
}

TEST(Downsampling, KeepsTheTotalOfAMetricInBytes) {
  const std::shared_ptr<const Profile> downsampled = downsample(heap_profile(), 2);
  ASSERT_EQ(downsampled->sample_rows(), 1);
  EXPECT_EQ(function_named(make_report(*downsampled), "render").self.amount, 3'002'048);
}

}  // namespace
}  // namespace stackwire::testing
