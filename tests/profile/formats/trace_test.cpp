#include <gmock/gmock.h>

#include "tests/support/profiles.h"

#include <fmt/core.h>

namespace stackwire::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string profile_event(int pid) {
  return fmt::format(
      R"({{"name":"Profile","ph":"P","id":"0x1","pid":{},"tid":775,"ts":1000,"args":{{"data":{{"startTime":1000}}}}}})",
      pid);
}

/// One sample, of a function that the chunk brings as node `node`.
std::string chunk_event(int pid, int time, int node, std::string_view name, int delta) {
  return fmt::format(
      R"({{"name":"ProfileChunk","ph":"P","id":"0x1","pid":{0},"tid":9,"ts":{1},"args":{{"data":{{"timeDeltas":[{4}],
      "cpuProfile":{{"samples":[{2}],"nodes":[{{"id":{2},"callFrame":{{"functionName":"{3}"}}}}]}}}}}}}})",
      pid, time, node, name, delta);
}

std::string span_event(std::string_view name, double start, double length) {
  return fmt::format(R"({{"name":"{}","ph":"X","pid":1,"tid":1,"ts":{},"dur":{}}})", name, start,
                     length);
}

Profile read_events(const std::vector<std::string>& events) {
  std::string text;
  for (const std::string& event : events) text += (text.empty() ? '[' : ',') + event;
  return read_text(text + ']');
}

TEST(Trace, ChunksMayComeInAnyOrder) {
  const Profile profile = read_events(
      {chunk_event(1, 1700, 3, "b", 100), chunk_event(1, 1600, 2, "a", 500), profile_event(1)});
  EXPECT_THAT(timeline_of(profile), ElementsAre("1500+100 a", "1600+100 b"));
  EXPECT_EQ(profile.threads[0].tid, 775);
}

TEST(Trace, EqualIdsInTwoProcessesStayApart) {
  const Profile profile = read_text(
      written(read_events({profile_event(1), profile_event(2), chunk_event(1, 1100, 2, "a", 5),
                           chunk_event(2, 1100, 2, "b", 5)})));
  EXPECT_THAT(timeline_of(profile, 0), ElementsAre("1005+1000 a"));
  EXPECT_THAT(timeline_of(profile, 1), ElementsAre("1005+1000 b"));
}

TEST(Trace, AStrayEarlyEventDoesNotStretchTheRecording) {
  const Profile profile = read_events(
      {span_event("early", -70e6, 5), profile_event(1), chunk_event(1, 1100, 2, "a", 5)});
  EXPECT_EQ(profile.bounds, (TimeRange{at_us(1005), at_us(2005)}));
}

TEST(Trace, OneEventMayHoldAWholeProfile) {
  EXPECT_THAT(
      timeline_of(read_text(
          R"([{"name":"CpuProfile","ph":"I","args":{"data":{"cpuProfile":{"startTime":10,"endTime":20,
      "nodes":[{"id":1,"callFrame":{"functionName":"a"}}],"samples":[1],"timeDeltas":[4]}}}}])")),
      ElementsAre("14+6 a"));
}

TEST(Trace, VersionOneStillOpens) {
  const Profile profile = read_fixture("trace/version-1.json");
  EXPECT_THAT(timeline_of(profile),
              ElementsAre("1000+1000 main;render", "2000+1000 main;render;Read",
                          "3000+1000 (truncated);parse", "90000+1000 main;young gen"));
  const Report report = make_report(profile);
  EXPECT_EQ(profile.title_of(profile.threads[0]), "demo: js");
  EXPECT_EQ(profile.threads[0].tid, 140589156634432);
  EXPECT_EQ(function_named(report, "render").function,
            (Function{.name = "render", .url = "file:///app.js", .line = 9, .column = 2}));
  EXPECT_EQ(function_named(report, "young gen").function.kind, FunctionKind::gc);
  EXPECT_EQ(report.vm_tags, (Report::TagCounts{{"Read", 1}}));
  EXPECT_EQ(report.user_tags, (Report::TagCounts{{"paint", 2}}));
  EXPECT_EQ(report.losses, (Losses{{"bad_record", 1}}));
}

TEST(Trace, ALaterVersionIsReadWithAWarning) {
  std::string trace = written(profile_of({{1000, "a"}}));
  const std::string_view version = R"("version":3)";
  const Profile profile = read_text(trace.insert(trace.find(version) + version.size(), "0"));
  EXPECT_THAT(timeline_of(profile), ElementsAre("1000+1000 a"));
  EXPECT_THAT(warning_texts(profile.diagnostics),
              ElementsAre(HasSubstr("version 30 of the stackwire trace")));
}

TEST(Spans, ASliceThatBarelyOverlapsTheLastIsItsSibling) {
  const Profile profile =
      read_events({span_event("a", 1.35, 156.23589), span_event("b", 157.536, 100)});
  EXPECT_THAT(timeline_of(read_text(written(profile))), ElementsAre("1+157 a", "158+100 b"));
}

TEST(Spans, TheOrderOfEventsThatEndTogetherDoesNotMatter) {
  const std::string parent = span_event("parent", 10, 30);
  const std::string child = span_event("child", 20, 20);
  EXPECT_THAT(timeline_of(read_events({parent, child})),
              ElementsAre("10+10 parent", "20+20 parent;child"));
  EXPECT_THAT(timeline_of(read_events({child, parent})),
              ElementsAre("10+10 parent", "20+20 parent;child"));
}

TEST(Spans, AnUnendedSpanLastsToTheEndAndAStrayEndIsCounted) {
  const Profile profile = read_text(
      R"([{"ph":"E","ts":1},{"name":"a","ph":"B","ts":2},{"name":"b","ph":"B","ts":3},{"ph":"E","ts":5},{"name":"c","ph":"X","ts":7,"dur":1})");
  EXPECT_THAT(timeline_of(profile), ElementsAre("2+1 a", "3+2 a;b", "5+2 a", "7+1 a;c"));
  EXPECT_EQ(profile.losses, (Losses{{"bad_record", 1}}));
  EXPECT_THAT(written(profile, "folded"), HasSubstr("a 3\n"));
}

TEST(Neutral, EpochTimesKeepEveryDigitAndAreSmallOnOutput) {
  const Profile profile = read_text(
      R"({"samples":[{"timestamp":1672924881307000,"callStack":[{"functionName":"a"}]}]})");
  const std::string trace = written(profile);
  EXPECT_THAT(trace, HasSubstr(R"("startTime":1000000,)"));
  EXPECT_EQ(read_text(trace).threads.at(0).samples({}).front().time, at_us(1672924881307000));
}

TEST(Neutral, LargeThreadIdsGetSmallOnesAndStayInTheName) {
  const std::string trace = written(read_text(R"({"frames":[{"functionName":"a"}],"samples":[
      {"timestamp":1,"threadId":140589156634432,"callStack":[0]},{"timestamp":1,"threadId":140588800255680,"callStack":[0]}]})"));
  EXPECT_THAT(trace,
              HasSubstr(R"("tid":1,"ts":0,"args":{"name":"Process 0: Thread 140589156634432")"));
  EXPECT_THAT(trace,
              HasSubstr(R"("tid":2,"ts":0,"args":{"name":"Process 0: Thread 140588800255680")"));
}

TEST(Neutral, ABadSampleIsCountedAndNamed) {
  const Profile profile = read_text(
      R"({"samples":[{"timestamp":1,"callStack":[{}]},{"timestamp":2,"callStack":[4]}]})");
  EXPECT_EQ(profile.losses, (Losses{{"bad_record", 1}}));
  EXPECT_THAT(warning_texts(profile.diagnostics), ElementsAre(HasSubstr("samples[1]")));
}

TEST(AnyFormat, BadInputNamesTheFileThePlaceAndTheCause) {
  EXPECT_EQ(read_error(""), "input: it is empty");
  EXPECT_THAT(read_error("hello"),
              ::testing::AllOf(HasSubstr("unknown"), HasSubstr("hermes"), HasSubstr("pprof")));
  EXPECT_EQ(read_error(R"({"samples":[1,)"), "input: byte 14 (line 1): the JSON is cut short");
  EXPECT_THAT(read_error("warning\n{\"traceEvents\":[]}"), HasSubstr("byte 8: JSON starts here"));
  EXPECT_THAT(read_error("\x1f\x8b\x08"), HasSubstr("gzip data is cut short"));
}

TEST(Trace, ALongKeyWithAnEscapeIsRead) {
  const std::string key = "\\n" + std::string(1 << 20, 'A');
  const Profile profile = read_text(R"([{"name":"f","ph":"X","ts":1,"dur":5,")" + key + R"(":0}])");
  EXPECT_THAT(timeline_of(profile), ElementsAre("1+5 f"));
}

TEST(Trace, EmptyOptionalListsDoNotMakeItAnotherFormat) {
  for (const char* lists : {R"("samples":[])", R"("stackFrames":{},"samples":[ ])"}) {
    const Profile profile = read_text(
        fmt::format(R"({{"traceEvents":[{{"name":"f","ph":"X","ts":1,"dur":5}}],{}}})", lists));
    EXPECT_THAT(timeline_of(profile), ElementsAre("1+5 f")) << lists;
  }
}

TEST(Trace, ASpanWithoutALengthIsALoss) {
  const Profile profile = read_text(
      R"([{"name":"f","ph":"X","ts":1,"dur":5},{"name":"g","ph":"X","ts":9,"dur":"long"}])");
  EXPECT_EQ(profile.losses, (Losses{{"bad_record", 1}}));
}

}  // namespace
}  // namespace stackwire::testing
