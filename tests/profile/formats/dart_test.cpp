#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "profile/base/encoding.h"
#include "profile/formats/dart/dart.h"
#include "profile/query/report.h"
#include "server/system/read_file.h"
#include "tests/support/profiles.h"

namespace stackwire::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string dart_samples(const std::string& samples) {
  return R"({"type":"CpuSamples","pid":7,"samplePeriod":1000,"samples":[)" + samples +
         R"(],"functions":[
    {"kind":"Dart","resolvedUrl":"file:///a.dart","function":{"name":"main","owner":{"type":"@Library","name":"app","uri":"package:app/a.dart"},"location":{"line":3,"column":1}}},
    {"kind":"Dart","function":{"name":"<anonymous closure>","owner":{"type":"@Function","name":"build","owner":{"type":"@Class","name":"Page"}}}},
    {"kind":"Dart","function":{"name":"Page.empty","owner":{"type":"@Class","name":"Page"}}},
    {"kind":"Native","function":{"name":"[Native] /lib/libc.so.6+0x10"}}]})";
}

TEST(Dart, TotalsAreTheVmsInclusiveTicks) {
  for (const std::string name :
       {"split-usertags", "mixed-gc-native-truncated", "mixed-profile-vm"}) {
    const std::string path = "dart/" + name + ".json.gz";
    const Report report = make_report(read_fixture(path));
    const auto vm = nlohmann::json::parse(decode(read_file(STACKWIRE_FIXTURES "/" + path)).data);
    int compared = 0;
    for (const auto& entry : vm["functions"]) {
      if (entry["kind"] != "Dart" || entry["inclusiveTicks"] == 0) continue;
      const auto& function = entry["function"];
      std::vector<std::uint64_t> totals;
      for (const auto& [frame, self, total] : report.functions) {
        if (frame.name.ends_with(function["name"].get<std::string>()) &&
            frame.url == entry["resolvedUrl"].get<std::string>() &&
            frame.line + 1 == function["location"].value("line", 0)) {
          totals.push_back(total.samples);
        }
      }
      EXPECT_THAT(totals, Contains(entry["inclusiveTicks"].get<std::uint64_t>()))
          << name << ": " << function["name"];
      ++compared;
    }
    EXPECT_GT(compared, 10) << name;
  }
}

TEST(Dart, AnExitFrameHasTotalTimeAndNoSelfTime) {
  const Report report = make_report(read_fixture("dart/mixed-gc-native-truncated.json.gz"));
  EXPECT_EQ(function_named(report, "File_LengthFromPath").self.samples, 530);
  EXPECT_EQ(function_named(report, "_File._lengthFromPath").self.samples, 3);
  EXPECT_EQ(function_named(report, "_File._lengthFromPath").total.samples, 533);
  EXPECT_EQ(report.truncated, 78);
  EXPECT_EQ(report.user_tags,
            (Report::TagCounts{{"Default", 1096}, {"parse", 171}, {"render", 109}}));
}

TEST(Dart, AnIsolateIsOneTrackAndNamesCarryTheirOwners) {
  const Profile profile = read_text(dart_samples(R"(
    {"tid":2,"timestamp":2000,"stack":[2],"truncated":true},
    {"tid":1,"timestamp":1000,"stack":[1,0]},
    {"tid":1,"timestamp":3000,"stack":[3,0],"vmTag":"Read","nativeEntryTag":true},
    {"tid":1,"timestamp":4000,"stack":[0],"vmTag":"Read","nativeEntryTag":true})"));
  ASSERT_EQ(profile.threads.size(), 1);
  EXPECT_THAT(timeline_of(profile),
              ElementsAre("1000+1000 main;Page.build.<anonymous closure>",
                          "2000+1000 (truncated);Page.empty", "3000+1000 main;libc.so.6+0x10",
                          "4000+1000 main;Read"));
  const Function main = function_named(make_report(profile), "main").function;
  EXPECT_EQ(main.line, 2);
  EXPECT_EQ(main.library, "package:app/a.dart");
}

TEST(Dart, AReplyIsReadAsTheIsolateThatTheCallerNames) {
  const std::string reply = R"({"jsonrpc":"2.0","id":"1","result":)" +
                            dart_samples(R"({"tid":1,"timestamp":5,"stack":[0]})") + '}';
  Input input("reply", Bytes::from(reply), {.identity = {.tid = 99, .thread_name = "worker"}});
  ProfileBuilder builder;
  read_dart(input, builder);
  const Profile profile = std::move(builder).finish();
  EXPECT_EQ(profile.title_of(profile.threads.at(0)), "dart: worker");
  EXPECT_EQ(profile.threads[0].tid, 99);
  EXPECT_EQ(profile.processes.at(0).pid, 7);
}

TEST(Dart, OnlyTheBadSamplesAreSkipped) {
  const Profile profile = read_text(dart_samples(R"({"timestamp":1000,"stack":[0]},
    {"timestamp":2000,"stack":[9]}, {"stack":[0]}, {"timestamp":3000,"stack":[0]})"));
  EXPECT_THAT(timeline_of(profile), ElementsAre("1000+1000 main", "2000+1000 ", "3000+1000 main"));
  EXPECT_EQ(profile.losses, (Losses{{"bad_record", 1}, {"unknown_node", 1}}));
}

TEST(Dart, AllocationSamplesCountObjectsAndNoTime) {
  const Report report =
      make_report(read_text(dart_samples(R"({"timestamp":1,"stack":[0],"classId":5})")));
  EXPECT_EQ(report.metric, (Metric{"alloc_objects", Unit::count}));
  EXPECT_EQ(report.total, 1);
}

TEST(DartDevTools, ExportsOfTheCpuProfilerAndPerformancePagesAreRead) {
  const std::string content = R"({"traceEvents":[{"ts":1000,"sf":"i-2","args":{"userTag":"paint"}}],
    "stackFrames":{"i-2":{"name":"A.b","resolvedUrl":"file:///a.dart","sourceLine":4,"parent":"i-1"},
                   "i-1":{"name":"main","resolvedUrl":"file:///a.dart","parent":"cpuProfileRoot"}}})";
  for (const std::string& page :
       {R"("cpu-profiler":)" + content,
        R"("traceEvents":[],"performance":{"cpuProfile":)" + content + '}'}) {
    const Profile profile = read_text(R"({"devToolsSnapshot":true,)" + page + '}');
    EXPECT_THAT(timeline_of(profile), ElementsAre("1000+1000 main;A.b"));
    EXPECT_EQ(make_report(profile).user_tags.at("paint"), 1);
  }
  EXPECT_THAT(read_error(R"({"devToolsSnapshot":true,"memory":{}})"),
              HasSubstr("has no CPU profile"));
}

}  // namespace
}  // namespace stackwire::testing
