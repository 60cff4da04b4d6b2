#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "profile/query/report.h"
#include "profile/render/report_json.h"
#include "profile/render/report_text.h"
#include "tests/support/profiles.h"

namespace stackwire::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(Report, RecursionCountsOnceAndIdleIsNotBusy) {
  const Report report = make_report(profile_of({{0, "a;b;a"}, {1000, "a;b"}, {2000, ""}}));
  EXPECT_EQ(report.samples, 3);
  EXPECT_EQ(Duration(report.total), 2ms);
  EXPECT_EQ(report.span, 2ms);
  EXPECT_EQ(function_named(report, "a").total.samples, 2);
  EXPECT_EQ(Duration(function_named(report, "a").self.amount), 1ms);
}

TEST(Report, ControlCharactersInANameAreEscaped) {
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
    for (const Report::GroupRow& row : report.groups) sum += Duration(row.self.amount);
    EXPECT_EQ(sum, Duration(report.total)) << grouping;
    EXPECT_THAT(
        nlohmann::json::parse(report_json(report, 1))["groups"][0]["name"].get<std::string>(),
        ::testing::EndsWith(first));
  }
}

TEST(Report, AMetricInBytesIsNotShownAsTime) {
  const Report report = make_grouped_report(heap_profile(), "label:route");
  const auto json = nlohmann::json::parse(report_json(report, 9));
  EXPECT_EQ(json["metric"].dump(), R"({"name":"space","total":3002048,"unit":"bytes"})");
  EXPECT_EQ(json["metrics"][1].dump(), R"({"name":"objects","total":12,"unit":"count"})");
  EXPECT_EQ(json["functions"][0]["self"], 3'000'000);
  EXPECT_EQ(json["functions"][0]["self_us"], 0);
  EXPECT_EQ(json["threads"][0]["busy_us"], 0);
  EXPECT_EQ(json["groups"][1]["name"], "/home");
  EXPECT_EQ(json["groups"][1]["total"], 2048);
  EXPECT_THAT(report_table(report, 9), HasSubstr("2.9 MiB space\nother metrics: objects (12)"));
  EXPECT_THAT(report_table(report, 9), ::testing::Not(HasSubstr(" ms")));
}

TEST(Report, AFunctionIsOneRowWhateverItsLines) {
  const Report report =
      make_report(read_text("m (a.py:1);f (a.py:7) 2\nm (a.py:2);f (a.py:8) 3\n"));
  ASSERT_EQ(report.functions.size(), 2);
  EXPECT_EQ(function_named(report, "f").self.samples, 5);
}

TEST(Report, TwoKindsOfTimeAreNotAddedUp) {
  ProfileBuilder builder;
  for (const std::string_view name : {kWallMetric, kCpuMetric}) {
    builder.add_sample(builder.thread(builder.process(1), name.size(), Pacing::stated),
                       builder.metric({std::string(name)}),
                       {.stack = stack_of(builder, name), .duration = 1ms});
  }
  const Profile profile = std::move(builder).finish();
  const Report report = make_report(profile);
  EXPECT_EQ(Duration(report.total), 1ms);
  EXPECT_THAT(warning_texts(report.diagnostics), ElementsAre(HasSubstr("sampled only in wall")));
  EXPECT_THAT(report_table(make_report({profile, {.metric = "wall"}}), 9),
              ::testing::Not(HasSubstr("busy")));
  // A timeline adds nothing up, so it shows both threads.
  EXPECT_THAT(written(profile), HasSubstr("Thread 4 (wall time)"));
}

TEST(Report, AShortenedCallTreeKeepsTheLargestCalls) {
  const Profile profile = read_text("m;a 50\nm;a;c;d;e;f;g;h 10\nm;large 40\n");
  const CallAnswers answers = answer_calls(profile, stack_costs(profile), {.tree = true});
  EXPECT_THAT(calls_text(answers, Unit::nanoseconds, 100'000'000, 5, {}, {}),
              ::testing::HasSubstr("large"));
}

}  // namespace
}  // namespace stackwire::testing
