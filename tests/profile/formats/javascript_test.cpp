#include <gmock/gmock.h>

#include "tests/support/profiles.h"

namespace stackwire::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string cpuprofile_with(const std::string& fields) {
  return R"json({"nodes":[{"id":1,"callFrame":{"functionName":"(root)"},"children":[2,3,4]},
    {"id":2,"callFrame":{"functionName":"a","url":"a.js"},"hitCount":3,"positionTicks":[{"line":5,"ticks":2},{"line":6,"ticks":1}]},
    {"id":3,"callFrame":{"functionName":"b","url":"a.js"},"hitCount":1},
    {"id":4,"callFrame":{"functionName":"(idle)"}}],)json" +
         fields + '}';
}

TEST(Hermes, FramesKeepTheirKindsAndCallSitesMerge) {
  const Report report = make_report(read_fixture("hermes/mixed-debuginfo.json.gz"));
  EXPECT_EQ(function_named(report, "arrayPrototypeSort").function.kind, FunctionKind::native);
  EXPECT_EQ(function_named(report, "GC Young Gen").function.kind, FunctionKind::gc);
  EXPECT_EQ(function_named(report, "hot").function,
            (Function{.name = "hot", .url = "hermes_mixed.js", .line = 2, .column = 0}));
  EXPECT_EQ(std::ranges::count(report.functions, "splitRound",
                               [](const auto& row) { return row.function.name; }),
            1);
}

TEST(Hermes, OldAndNewNamesAreRead) {
  const Profile profile = read_text(
      R"json({"samples":[{"ts":"1000","sf":3},{"ts":"2000","sf":4},{"ts":"3000","sf":5},{"ts":"4000","sf":6}],
    "stackFrames":{"1":{"name":"(http://h:8081/(tabs)/a.bundle?x=1:9:2)","category":"JavaScript","funcLine":"7","funcColumn":"1"},
      "2":{"name":"[HostFunction]","category":"Native","parent":1},
      "3":{"name":"[HostFunction] measure","category":"Native","parent":2},
      "4":{"name":"[root]","category":"root"},
      "5":{"name":"cycle","category":"JavaScript","parent":5},
      "6":{"name":"[debugger]","category":"Metadata","parent":4}}})json");
  EXPECT_THAT(timeline_of(profile), ElementsAre("1000+1000 ;(host function);measure", "2000+1000 ",
                                                "3000+1000 ", "4000+1000 debugger"));
  const Report report = make_report(profile);
  EXPECT_EQ(function_named(report, "").function.url, "http://h:8081/(tabs)/a.bundle?x=1");
  EXPECT_EQ(function_named(report, "measure").function.kind, FunctionKind::host);
  EXPECT_EQ(profile.losses, (Losses{{"unknown_node", 1}}));
}

TEST(Hermes, NoSamplesGiveAValidTraceAndAWarning) {
  const Profile profile = read_text(R"({"traceEvents":[],"samples":[],"stackFrames":{}})");
  EXPECT_THAT(warning_texts(profile.diagnostics),
              ElementsAre(HasSubstr("profiler may have been off")));
  EXPECT_EQ(read_text(written(profile)).sample_rows(), 0);
}

TEST(Hermes, AChainOf100000FramesSurvivesEveryWriter) {
  std::string text = R"({"samples":[{"ts":1,"sf":100000}],"stackFrames":{"0":{"name":"[root]"})";
  for (int id = 1; id <= 100'000; ++id) {
    text +=
        ",\"" + std::to_string(id) + R"(":{"name":"f","parent":)" + std::to_string(id - 1) + '}';
  }
  const Profile profile = read_text(text + "}}");
  for (const char* format : {"devtools", "pprof", "folded"}) {
    const Profile again = read_text(written(profile, format));
    EXPECT_EQ(again.functions_of(again.threads.at(0).samples({}).front().stack).size(), 100'000)
        << format;
  }
}

TEST(Hermes, NamesInItsReplyToProfilerStopAreNormalized) {
  const Profile profile = read_text(
      R"({"id":3,"result":{"profile":{"startTime":0,"samples":[3],"timeDeltas":[5],"nodes":[
    {"id":1,"callFrame":{"functionName":"[root]","url":"[root]"},"children":[2]},
    {"id":2,"callFrame":{"functionName":"f","url":"a.js","lineNumber":3},"children":[3]},
    {"id":3,"callFrame":{"functionName":"[Native] parseInt","url":"[native]"}}]}}})");
  EXPECT_THAT(timeline_of(profile), ElementsAre("5+1000 f;parseInt"));
  EXPECT_EQ(function_named(make_report(profile), "f").function.line, 2);
}

TEST(CpuProfile, NegativeDeltasAreSummedBeforeSorting) {
  EXPECT_THAT(timeline_of(read_text(cpuprofile_with(
                  R"("startTime":0,"endTime":190,"samples":[2,3,2],"timeDeltas":[100,-20,100])"))),
              ElementsAre("80+20 b", "100+80 a", "180+10 a"));
}

TEST(CpuProfile, TheFirstDeltaIsAnOffsetAndIdleTimeIsNotCounted) {
  const Profile profile = read_text(cpuprofile_with(
      R"("startTime":1000,"endTime":1001700,"samples":[2,4,2],"timeDeltas":[500,100,1000000])"));
  EXPECT_THAT(timeline_of(profile), ElementsAre("1500+100 a", "1600+1000000 ", "1001600+100 a"));
  EXPECT_EQ(profile.start(), at_us(1000));
  EXPECT_EQ(Duration(make_report(profile).total), std::chrono::microseconds(200));
}

TEST(CpuProfile, EveryNotationOfANumberGivesTheSameTimes) {
  const auto read = [](const std::string& deltas) {
    return timeline_of(
        read_text(R"({"nodes":[{"id":9999999,"callFrame":{"functionName":"f"}}],)"
                  R"("startTime":0,"samples":[9999999,9999999,9999999],"timeDeltas":)" +
                  deltas + '}'));
  };
  const std::vector<std::string> plain = read("[1234567,-89,100]");
  EXPECT_EQ(plain.at(0), "1234478+89 f");
  for (const char* other :
       {"[1234567,-89,1e2]", "[1234567,-89,100.0]", "[1234567, -89,\"100\" ]"}) {
    EXPECT_EQ(read(other), plain) << other;
  }
  EXPECT_EQ(read("[1,12345678,1]").at(0), "1+12345678 f");
}

TEST(CpuProfile, ExecutingLinesAreKept) {
  const Profile profile =
      read_text(cpuprofile_with(R"("startTime":0,"samples":[2,3,2,2],"timeDeltas":[1,1,1,1])"));
  std::vector<std::uint32_t> lines;
  for (const Sample sample : profile.threads.at(0).samples({}))
    lines.push_back(line_of(profile, sample));
  EXPECT_THAT(lines, ElementsAre(5, 0, 5, 6));
  EXPECT_THAT(written(profile, "cpuprofile"),
              HasSubstr(R"([{"line":5,"ticks":2},{"line":6,"ticks":1}])"));
}

TEST(CpuProfile, WithoutSamplesHitCountsArePlacedOneAfterAnother) {
  const Profile profile = read_text(cpuprofile_with(R"("startTime":0,"endTime":400)"));
  EXPECT_THAT(timeline_of(profile), ElementsAre("0+300 a", "300+100 b"));
  EXPECT_EQ(profile.clock, Clock::none);
}

TEST(CpuProfile, TheTreeFormIsReadAtAnyDepth) {
  constexpr int kDepth = 100'000;
  std::string text = R"json({"startTime":1,"endTime":1,"samples":[7],"timestamps":[1000000,1000400],
    "head":{"functionName":"(root)","lineNumber":0,"children":[)json";
  for (int i = 1; i < kDepth; ++i) text += R"({"children":[)";
  text += R"({"id":7,"functionName":"leaf","url":"a.js","lineNumber":10,"children":[]},null)";
  for (int i = 1; i < kDepth; ++i) text += R"(],"functionName":"f"})";
  const Profile profile = read_text(text + "]}}");
  const Sample sample = profile.threads.at(0).samples({}).front();
  EXPECT_EQ(profile.functions_of(sample.stack).size(), kDepth);
  EXPECT_EQ(sample.duration, std::chrono::microseconds(400));
  EXPECT_EQ(function_named(make_report(profile), "leaf").function.line, 9);
}

/// V8's own layout takes the fast path. A space before it makes the text take the general one.
TEST(CpuProfile, ItsLayoutDoesNotChangeWhatIsRead) {
  const auto text = [](int count, std::string_view last_sample, std::string_view last_delta) {
    std::string samples;
    std::string deltas;
    for (int i = 0; i < count; ++i) {
      samples += i % 3 == 0 ? "2," : "3,";
      deltas += i % 7 == 6 ? "-5," : "1000,";
    }
    return R"({"nodes":[{"id":1,"callFrame":{"functionName":"main"},"children":[2,3]},)"
           R"({"id":2,"callFrame":{"functionName":"a"}},{"id":3,"callFrame":{"functionName":"b"}},)"
           R"({"id":4}],"startTime":10,"samples":[)" +
           samples.append(last_sample) + R"(],"timeDeltas":[)" + deltas.append(last_delta) + "]}\n";
  };
  for (const auto& [count, sample, delta] : {std::tuple(110'000, "2", "7"),
                                             {20, "2", "123456789"},
                                             {20, "null", "0.5"},
                                             {20, "2,3", "7"}}) {
    const Profile fast = read_text(text(count, sample, delta));
    const Profile general = read_text(' ' + text(count, sample, delta));
    EXPECT_GE(fast.sample_count(), count);
    EXPECT_TRUE(written(fast) == written(general)) << sample << ' ' << delta;
  }
  const std::string damaged = text(2, "2", "7,,8");
  EXPECT_THAT(read_error(damaged), HasSubstr("byte " + std::to_string(damaged.find(",8"))));
  EXPECT_THAT(read_error(text(2, "2", "7]")), HasSubstr("byte "));
}

}  // namespace
}  // namespace stackwire::testing
