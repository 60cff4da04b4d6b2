#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "profile/query/diff.h"
#include "profile/query/refine.h"
#include "profile/query/report.h"
#include "tests/support/profiles.h"

namespace stackwire::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(Report, RecursionCountsOnceAndIdleIsNotBusy) {
  const Report report = make_report(profile_of({{0, "a;b;a"}, {1000, "a;b"}, {2000, ""}}));
  EXPECT_EQ(report.samples, 3);
  EXPECT_EQ(report.busy, 2ms);
  EXPECT_EQ(report.span, 2ms);
  EXPECT_EQ(function_named(report, "a").total.samples, 2);
  EXPECT_EQ(function_named(report, "a").self.time, 1ms);
}

TEST(Report, ANameIsTextInJsonAndOnATerminal) {
  const Report report = make_report(profile_of({{0, "\x1b[2J\""}}));
  EXPECT_EQ(nlohmann::json::parse(report_json(report, 9))["functions"][0]["name"], "\x1b[2J\"");
  EXPECT_THAT(report_table(report, 9), HasSubstr("\\x1b[2J\""));
}

TEST(Report, EveryGroupingAddsUpToTheBusyTime) {
  const Profile profile = read_fixture("dart/split-usertags.json.gz");
  for (const auto& [grouping, first] : {std::pair("thread", "dart: isolate"),
                                        {"vm-tag", "Dart"},
                                        {"user-tag", "render"},
                                        {"library", "split.dart"}}) {
    const Report report = make_grouped_report(profile, grouping);
    Duration sum{};
    for (const Report::GroupRow& row : report.groups) sum += row.self.time;
    EXPECT_EQ(sum, report.busy) << grouping;
    EXPECT_THAT(
        nlohmann::json::parse(report_json(report, 1))["groups"][0]["name"].get<std::string>(),
        ::testing::EndsWith(first));
  }
}

TEST(Refine, SamplesOfATagKeepTheirOwnTime) {
  const Profile profile = read_fixture("dart/split-usertags.json.gz");
  const Report report = make_report(refine(profile, {.user_tags = {"render"}}));
  EXPECT_EQ(report.samples, 1595);
  EXPECT_EQ(report.busy, make_grouped_report(profile, "user-tag").groups.at(0).self.time);
  EXPECT_EQ(make_report(refine(profile, {.vm_tags = {"VM", "Object_instanceOf"}})).samples, 11);
  EXPECT_THAT(refine(profile, {.user_tags = {"rendr"}}).warnings,
              ElementsAre(HasSubstr("has Default, parse, render")));
}

TEST(Refine, AWindowCountsFromTheStartAndCutsSamples) {
  const Profile profile = profile_of({{5000, "a"}, {6000, "b"}, {7000, "c"}});
  EXPECT_THAT(timeline_of(refine(profile, {.from = 500us, .to = 1200us})),
              ElementsAre("5500+500 a", "6000+200 b"));
  EXPECT_THAT(timeline_of(refine(profile, {.from = 2ms})), ElementsAre("7000+1000 c"));
  EXPECT_THAT(refine(profile, {.from = 1s}).warnings, ElementsAre(HasSubstr("lasts 0.003 s")));
}

TEST(Diff, FunctionsComeByTheirChangeInSelfTime) {
  const Diff diff =
      make_diff(read_text("m;a 50\nm;b 40\nm;gone 10\n"), read_text("m;a 45\nm;b 70\n"));
  const auto json = nlohmann::json::parse(diff_json(diff, 9));
  std::vector<std::string> rows;
  for (const auto& row : json["functions"])
    rows.push_back(row["name"].get<std::string>() + ' ' + row["self_change_us"].dump());
  EXPECT_THAT(rows, ElementsAre("b 30000", "gone -10000", "a -5000", "m 0"));
  EXPECT_EQ(json["functions"][3]["total_change_us"], 15000);
  EXPECT_THAT(diff_table(diff, 9), HasSubstr("+75.0%"));
  EXPECT_THAT(find_regression(diff, 0.25).value_or(""), HasSubstr("self time of b"));
  EXPECT_EQ(find_regression(diff, 0.31), std::nullopt);
}

TEST(Diff, ManySmallRisesAreARegressionToo) {
  EXPECT_THAT(find_regression(make_diff(read_text("a 50\nb 50\n"), read_text("a 58\nb 58\n")), 0.1)
                  .value_or(""),
              HasSubstr("the busy time grew"));
}

TEST(Diff, NamesakesStayApartByFileAndMovedLinesDoNot) {
  const Diff diff = make_diff(read_text("f (/old/x.py:1) 5\nf (/old/y.py:1) 5\n"),
                              read_text("f (/new/x.py:9) 8\nf (/new/y.py:9) 5\n"));
  ASSERT_EQ(diff.functions.size(), 2);
  EXPECT_EQ(diff.functions[0].function.url, "/new/x.py");
  EXPECT_EQ(diff.functions[0].self.growth(), 3ms);
}

TEST(Diff, AFormatWithNoFilesMatchesByName) {
  const Profile profile = read_fixture("hermes/mixed-debuginfo.json.gz");
  const Diff diff = make_diff(profile, read_text(written(profile, "folded")));
  EXPECT_EQ(diff.functions.size(), make_report(profile).functions.size());
  for (const Diff::Row& row : make_diff(profile, read_text(written(profile, "pprof"))).functions) {
    EXPECT_EQ(row.total.growth(), 0ms) << row.function.name;
  }
}

}  // namespace
}  // namespace stackwire::testing
