#include "profile/query/diff.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "profile/base/error.h"
#include "profile/render/diff_json.h"
#include "profile/render/diff_text.h"
#include "tests/support/profiles.h"

namespace stackwire::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

Comparison two_files(const Selection& before, const Selection& after, double limit = kUsualLimit) {
  const std::array runs = {measurements_of(before, {}), measurements_of(after, {})};
  return explain(assess({runs.data(), 1}, {&runs[1], 1}, TestKind::none, limit), {&before, 1},
                 {&after, 1});
}

TEST(Diff, RefusesTwoUnitsAndNamesThem) {
  const Profile heap = heap_profile();
  EXPECT_THAT(
      [&] { make_diff(profile_of({{0, "parse"}}), heap); },
      ::testing::ThrowsMessage<Error>("cannot compare cpu in nanoseconds with space in bytes"));
}

TEST(Diff, GivesBytesAsBytes) {
  const Profile heap = heap_profile();
  const Diff diff = make_diff(Selection(heap, {.labels = {{"route", "/home"}}}), heap);
  const auto json = nlohmann::json::parse(diff_json(diff, 1));
  EXPECT_EQ(json["functions"][0]["self_change"], 3'000'000);
  EXPECT_EQ(json["functions"][0]["self_change_us"], 0);
  EXPECT_THAT(diff_table({.diff = diff}, 1), HasSubstr("+2.9 MiB"));
}

TEST(Diff, FunctionsAreSortedByTheirChangeInSelfTime) {
  const Diff diff =
      make_diff(read_text("m;a 50\nm;b 40\nm;gone 10\n"), read_text("m;a 45\nm;b 70\n"));
  const auto json = nlohmann::json::parse(diff_json(diff, 9));
  std::vector<std::string> rows;
  for (const auto& row : json["functions"])
    rows.push_back(row["name"].get<std::string>() + ' ' + row["self_change_us"].dump());
  EXPECT_THAT(rows, ElementsAre("b 30000", "gone -10000", "a -5000", "m 0"));
  EXPECT_EQ(json["functions"][3]["total_change_us"], 15000);
  EXPECT_THAT(diff_table({.diff = diff}, 9), HasSubstr("+75.0%"));
}

TEST(Diff, ManySmallRisesAreARegression) {
  const Profile before = read_text("a 50\nb 50\n");
  const Profile after = read_text("a 58\nb 58\n");
  EXPECT_EQ(regression_text(two_files(before, after).assessment),
            "wall time grew by 16.0%, and the limit is 10%");
  EXPECT_THAT(two_files(before, after, 0.16).assessment.regressions(), ::testing::IsEmpty());
}

TEST(Diff, TimeThatMovesBetweenFunctionsIsNotARegression) {
  const Assessment assessment =
      two_files(read_text("a 80\nb 20\n"), read_text("a 20\nb 80\n")).assessment;
  EXPECT_EQ(assessment.verdict(), Verdict::same);
  EXPECT_THAT(assessment.regressions(), ::testing::IsEmpty());
}

TEST(Diff, MarkdownLeavesOutUnchangedFunctions) {
  const std::string comment = diff_markdown(
      two_files(read_text("main;run;a 50\nmain;b 50\n"), read_text("main;run;a 80\nmain;b 50\n")),
      9);
  EXPECT_EQ(comment, R"(**slower**: wall time +30.0% (one run of each, against a limit of 10%)

| Measure | Before | After | Change |  | Verdict |
|---|--:|--:|--:|--:|---|
| wall time | 100.0 ms | 130.0 ms | +30.0% |  | slower |

`wall`: 100.0 ms before, 130.0 ms after (+30.0%)

| Function | Place | Self before | Self after | Change | |
|---|---|--:|--:|--:|---|
| `a` |  | 50.0 ms | 80.0 ms | +30.0 ms | +60.0%  |
)");
}

/// A program that computes for 100 ms, then sleeps, and has `peak_mib` of memory at its largest.
Profile run_of(std::int64_t sleep_ms, std::int64_t peak_mib) {
  Profile profile = read_text("main;work 100\n");
  profile.clock = Clock::monotonic;
  profile.metrics[0].name = kCpuMetric;
  profile.threads[0].watched = {at_us(0), at_us(1000 * (100 + sleep_ms))};
  profile.counters = {{.name = "resident memory",
                       .unit = Unit::bytes,
                       .readings = {{at_us(0), 1 << 20}, {at_us(9), peak_mib << 20}}}};
  return profile;
}

TEST(Diff, WaitingAndMemoryAreRegressionsToo) {
  EXPECT_EQ(regression_text(two_files(run_of(0, 50), run_of(250, 50)).assessment),
            "wall time grew by 250.0%, and the limit is 10%");
  const auto json = nlohmann::json::parse(diff_json(two_files(run_of(0, 50), run_of(0, 75)), 1));
  EXPECT_EQ(json["verdict"], "slower");
  EXPECT_EQ(json["measures"]["wall"]["verdict"], "same");
  EXPECT_EQ(json["measures"]["cpu"]["verdict"], "same");
  EXPECT_EQ(json["measures"]["peak_memory"]["verdict"], "slower");
  EXPECT_EQ(json["measures"]["peak_memory"]["after"], 75 << 20);
  EXPECT_NEAR(json["measures"]["peak_memory"]["change"].get<double>(), 0.5, 1e-9);
}

TEST(Diff, WithAFilterOrAMetricOnlyThatTotalIsCompared) {
  const Profile profile = run_of(250, 50);
  for (const Filter& filter : {Filter{.metric = "cpu"}, Filter{.focus = "work"}}) {
    EXPECT_THAT(measurements_of(Selection(profile, filter), filter),
                ElementsAre(::testing::Field(&Measurement::name, "cpu")));
  }
}

TEST(Diff, FunctionsAreMatchedByNameAndFileButNotByLine) {
  const Diff diff = make_diff(read_text("f (/old/x.py:1) 5\nf (/old/y.py:1) 5\n"),
                              read_text("f (/new/x.py:9) 8\nf (/new/y.py:9) 5\n"));
  ASSERT_EQ(diff.functions.size(), 2);
  EXPECT_EQ(diff.functions[0].function.url, "/new/x.py");
  EXPECT_EQ(diff.functions[0].self.growth(), 3'000'000);
}

TEST(Diff, AFormatWithNoFilesMatchesByName) {
  const Profile profile = read_fixture("hermes/mixed-debuginfo.json.gz");
  const Diff diff = make_diff(profile, read_text(written(profile, "folded")));
  EXPECT_EQ(diff.functions.size(), make_report(profile).functions.size());
  for (const Diff::Row& row : make_diff(profile, read_text(written(profile, "pprof"))).functions) {
    EXPECT_EQ(row.total.growth(), 0) << row.function.name;
  }
}

TEST(Diff, SmallCountsKeepTheirMeans) {
  const Profile heap = heap_profile();
  const std::vector<Selection> runs(5, Selection(heap, {.metric = "objects"}));
  const Diff diff = diff_of_runs(runs, runs, Verdict::same);
  EXPECT_EQ(diff.total.after, 12);
  EXPECT_THAT(diff.functions, ::testing::Contains(::testing::Truly([](const Diff::Row& row) {
                return row.function.name == "parse" && row.self.before == 2;
              })));
}

}  // namespace
}  // namespace stackwire::testing
