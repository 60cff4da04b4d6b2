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
  EXPECT_THAT(diff_table(diff, 1), HasSubstr("+2.9 MiB"));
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
  EXPECT_THAT(regression_text(diff, find_regression(diff, 0.25).value()),
              HasSubstr("self time of b"));
  EXPECT_EQ(find_regression(diff, 0.31), std::nullopt);
}

TEST(Diff, ManySmallRisesAreARegressionToo) {
  const Diff diff = make_diff(read_text("a 50\nb 50\n"), read_text("a 58\nb 58\n"));
  EXPECT_THAT(regression_text(diff, find_regression(diff, 0.1).value()),
              HasSubstr("the wall time grew"));
}

TEST(Diff, NamesakesStayApartByFileAndMovedLinesDoNot) {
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
  const Diff diff = compare_runs(runs, runs, 0.1);
  EXPECT_EQ(diff.total.after, 12);
  EXPECT_THAT(diff.functions, ::testing::Contains(::testing::Truly([](const Diff::Row& row) {
                return row.function.name == "parse" && row.self.before == 2;
              })));
}

}  // namespace
}  // namespace stackwire::testing
