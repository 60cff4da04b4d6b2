#include <gmock/gmock.h>

#include "profile/base/encoding.h"
#include "tests/support/profiles.h"

namespace stackwire::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(PySpy, EachOfItsFormatsGivesThreeThreadsAndOneRowAFunction) {
  for (const std::string file : {"speedscope.json.gz", "folded.txt.gz", "spans.json.gz"}) {
    const Report report = make_report(read_fixture("py-spy/" + file));
    EXPECT_EQ(report.threads.size(), 3) << file;
    EXPECT_THAT(report.threads, Contains(::testing::Field(&Report::ThreadRow::name, "worker-warm")))
        << file;
    EXPECT_EQ(report.functions.at(0).function.name, "warm") << file;
    EXPECT_EQ(std::ranges::count(report.functions, "warm",
                                 [](const auto& row) { return row.function.name; }),
              1)
        << file;
  }
}

TEST(Speedscope, WeightsAreDurationsAndMissingTimestampsAreReported) {
  const Profile profile = read_text(
      R"({"profiles":[{"type":"sampled","weights":[1,2.5,4],"samples":[[0],[7],[0,1]],"unit":"milliseconds"}],
      "shared":{"frames":[{"name":"a"},{"name":"b"}]}})");
  EXPECT_THAT(timeline_of(profile), ElementsAre("0+1000 a", "1000+2500 ", "3500+4000 a;b"));
  EXPECT_THAT(warning_texts(profile.diagnostics), ElementsAre(HasSubstr("has no timestamps")));
  EXPECT_EQ(profile.losses, (Losses{{"unknown_node", 1}}));
  EXPECT_EQ(written(profile, "folded"), "a 1000\na;b 4000\n");
}

TEST(Speedscope, EventsKeepTheirTimes) {
  const Profile profile = read_text(
      R"({"shared":{"frames":[{"name":"a"},{"name":"b"}]},"profiles":[{"type":"evented","unit":"microseconds","events":[
      {"type":"O","frame":0,"at":5},{"type":"O","frame":1,"at":6},{"type":"C","frame":1,"at":8},{"type":"C","frame":0,"at":8},
      {"type":"O","frame":1,"at":20}],"endValue":30}]})");
  EXPECT_THAT(timeline_of(profile), ElementsAre("5+1 a", "6+2 a;b", "20+10 b"));
  EXPECT_THAT(warning_texts(profile.diagnostics), ElementsAre());
}

TEST(Speedscope, BytesStayBytes) {
  const Report report = make_report(read_text(
      R"({"shared":{"frames":[{"name":"a"}]},"profiles":[{"type":"sampled","unit":"bytes","samples":[[0]],"weights":[64]}]})"));
  EXPECT_EQ(report.metric.unit, Unit::bytes);
  EXPECT_EQ(report.total, 64);
}

TEST(Folded, NamesMayHaveSpacesAndABadLineIsSkipped) {
  const Profile profile = read_text(
      "# made by hand\r\nmain;f(int, char) const;read_[k] 3\r\n\r\nno count\rmain;g (a "
      "b.py:7)\t2");
  EXPECT_THAT(timeline_of(profile),
              ElementsAre("0+3000 main;f(int, char) const;read", "3000+2000 main;g"));
  const Report report = make_report(profile);
  EXPECT_EQ(report.samples, 5);
  EXPECT_EQ(function_named(report, "read").function.kind, FunctionKind::kernel);
  EXPECT_EQ(function_named(report, "g").function.url, "a b.py");
  EXPECT_THAT(warning_texts(profile.diagnostics), Contains(HasSubstr("line 4")));
}

TEST(Folded, CountsOfCyclesStillFitOnTheTimeline) {
  const Report report = make_report(read_text("a 9000000000000\nb 3000000000000\n"));
  EXPECT_EQ(Duration(function_named(report, "a").self.amount),
            3 * Duration(function_named(report, "b").self.amount));
  EXPECT_THAT(report.losses, ElementsAre());
}

TEST(Pprof, ACutFileNamesTheByte) {
  const std::string whole(decode(Bytes::from(written(profile_of({{1, "a;b"}}), "pprof"))).data);
  EXPECT_THAT(read_error(whole.substr(0, whole.size() - 9)),
              ::testing::MatchesRegex("input: byte [0-9]+: the pprof data is cut short"));
}

}  // namespace
}  // namespace stackwire::testing
