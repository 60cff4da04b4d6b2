#include <gmock/gmock.h>

#include "profile/model/merge.h"
#include "tests/support/profiles.h"

namespace stackwire::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

std::string shown_metric(const Selection& selection) { return selection.metric().name; }

/// V8's profile of a thread that spends 2 ms in `execSync`, from the time 1000.
Profile blocked_script() {
  return read_text(R"json({"startTime": 1000, "endTime": 3000, "samples": [2, 2],
      "timeDeltas": [0, 1000],
      "nodes": [{"id": 1, "callFrame": {"functionName": "(root)"}, "children": [2]},
                {"id": 2, "callFrame": {"functionName": "execSync", "url": "app.js"}}]})json");
}

Profile computing_program() {
  return profile_of({{1000, "compute"}, {2000, "compute"}, {3000, "compute"}});
}

TEST(WallTime, IsWhatProfilersWithARealTimeTimerMeasure) {
  for (const char* path :
       {"node/CPU.20261225.162249.23038.0.001.cpuprofile.gz", "hermes/mixed-debuginfo.json.gz",
        "dart/split-usertags.json.gz", "firefox/jspi-raw.json.gz", "py-spy/folded.txt.gz",
        "py-spy/spans.json.gz", "py-spy/speedscope.json.gz", "release-0.1.0/neutral.json.gz"}) {
    const Profile profile = read_fixture(path);
    EXPECT_EQ(shown_metric(profile), "wall") << path;
    EXPECT_FALSE(profile.find_metric(kCpuMetric)) << path;
  }
}

TEST(WallTime, IsWhatAChromeTraceHolds) {
  const Profile profile = read_text(R"([
      {"name": "Profile", "ph": "P", "id": "1", "pid": 1, "tid": 1, "ts": 0},
      {"name": "ProfileChunk", "ph": "P", "id": "1", "pid": 1, "tid": 2, "ts": 9, "args": {"data": {
        "timeDeltas": [1, 1], "cpuProfile": {"samples": [1, 1],
          "nodes": [{"id": 1, "callFrame": {"functionName": "alert"}}]}}}}])");
  EXPECT_EQ(shown_metric(profile), "wall");
  EXPECT_EQ(profile.sample_count(), 2);
}

TEST(WallTime, DoesNotReplaceTheCpuTimeOfAStoredTrace) {
  for (const char* path : {"trace/version-1.json", "release-0.1.0/version-2-trace.json.gz"})
    EXPECT_EQ(shown_metric(read_fixture(path)), "cpu") << path;
}

TEST(WallTime, IsToldFromCpuTimeAfterAConversion) {
  for (const std::string_view format : {"devtools", "cpuprofile", "speedscope", "pprof"}) {
    EXPECT_EQ(shown_metric(read_text(written(blocked_script(), format))), "wall") << format;
    EXPECT_EQ(shown_metric(read_text(written(computing_program(), format))), "cpu") << format;
  }
}

TEST(WallTime, IsNeverAddedToAnotherProgramsCpuTime) {
  const Profile both = merge({blocked_script(), computing_program()});
  const Selection all(both);
  EXPECT_EQ(shown_metric(all), "cpu");
  EXPECT_EQ(make_report(all).total, 3'000'000);
  EXPECT_EQ(both.sample_count(), 5);
  const std::vector<Selection> others = all.threads_in_other_metrics();
  ASSERT_EQ(others.size(), 1);
  EXPECT_EQ(function_named(make_report(others.front()), "execSync").self.amount, 2'000'000);
}

TEST(WallTime, IsTheDefaultOfThreadsThatHaveNoCpuTime) {
  const Profile both = merge({blocked_script(), computing_program()});
  EXPECT_EQ(shown_metric(Selection(both, {.tid = 0})), "wall");
  EXPECT_EQ(shown_metric(Selection(both, {.processes = {"app"}})), "cpu");
}

TEST(WallTime, IsDrawnBesideCpuTimeAndLabelledOnlyThere) {
  const Profile both = merge({blocked_script(), computing_program()});
  for (const std::string_view format : {"devtools", "perfetto", "cpuprofile"}) {
    EXPECT_THAT(written(both, format),
                AllOf(HasSubstr("execSync"), HasSubstr("compute"), HasSubstr("wall time")))
        << format;
    EXPECT_THAT(written(blocked_script(), format), Not(HasSubstr("wall time"))) << format;
  }
  EXPECT_EQ(read_text(written(both, "speedscope")).sample_count(), 5);
}

}  // namespace
}  // namespace stackwire::testing
