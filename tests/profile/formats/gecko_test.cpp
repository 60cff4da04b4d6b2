#include <gmock/gmock.h>

#include <set>

#include "profile/formats/formats.h"
#include "tests/support/profiles.h"

namespace stackwire::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// One thread, in which `f` runs at two addresses, the first of them in a library, and then waits.
const std::string raw_gecko = R"json({
  "meta":{"version":34,"startTime":0,"toolkit":"gtk","categories":[{"name":"Idle"},{"name":"JavaScript"}]},
  "libs":[{"start":4096,"end":8192,"offset":0,"path":"/lib/libxul.so","breakpadId":"63DAFF52418480975E28303293F560630"}],
  "threads":[{"name":"GeckoMain","pid":1,"tid":1,
    "stringTable":["(root)","f (loader.js -> http://a:80/b.js:3:13)[1]","0x1010","0x9999","Poll","GCSlice"],
    "frameTable":{"data":[[0],[1,7,1],[2],[3],[4,null,0]],"schema":{"location":0,"line":1,"category":2}},
    "stackTable":{"schema":{"frame":0,"prefix":1},"data":[[0,null],[1,0],[2,1],[3,1],[4,0],[3,4],[1,6]]},
    "samples":{"schema":{"time":0,"stack":1},"data":[[1,2],[2,3],[3,5],[4],[5,6],[6,1]]},
    "markers":{"schema":{"name":0,"startTime":1,"endTime":2,"phase":3},"data":[[5,2,0,2],[5,0,4,3]]}}]})json";

std::set<std::string> stacks_ending_in(const Profile& profile, const std::string& name) {
  std::set<std::string> stacks;
  for (const Thread& thread : profile.threads) {
    for (const Sample sample : thread.samples({})) {
      if (const std::string names = names_of(profile, sample.stack); names.ends_with(';' + name))
        stacks.insert(names);
    }
  }
  return stacks;
}

TEST(Gecko, AResumedWasmStackHasItsNewAncestry) {
  for (const char* file : {"firefox/jspi-raw.json.gz", "firefox/jspi-processed.json.gz"}) {
    const Profile profile = read_fixture(file);
    using ::testing::AllOf, ::testing::Each, ::testing::IsEmpty, ::testing::Not;
    EXPECT_THAT(stacks_ending_in(profile, "before_pause"),
                AllOf(Not(IsEmpty()), Each(AllOf(HasSubstr(";main;"), HasSubstr(";callWasm;"),
                                                 HasSubstr(";update_state;")))));
    EXPECT_THAT(
        stacks_ending_in(profile, "after_pause"),
        AllOf(Not(IsEmpty()), Each(AllOf(Not(HasSubstr("callWasm")), HasSubstr("promise callback;"),
                                         HasSubstr(";update_state;")))));
    const Report report = make_report(profile);
    EXPECT_EQ(function_named(report, "before_pause").total.samples, 139);
    EXPECT_EQ(function_named(report, "after_pause").total.samples, 439);
    EXPECT_GE(function_named(report, "update_state").total.samples, 139 + 439);
    EXPECT_EQ(function_named(report, "update_state").function.kind, FunctionKind::wasm);
    EXPECT_EQ(function_named(report, "cold").function.kind, FunctionKind::script);
    EXPECT_EQ(function_named(report, "promise callback").function.kind, FunctionKind::label);
    EXPECT_THAT(profile.markers, Contains(AllOf(::testing::Field(&Marker::name, "workload"),
                                                ::testing::Field(&Marker::track, "User timing"))));
    EXPECT_THAT(profile.markers, Contains(::testing::Field(&Marker::name, "GCMinor")));
  }
}

TEST(Gecko, RawAndProcessedGiveTheSameTimesInEveryProcess) {
  const Profile raw = read_fixture("firefox/jspi-raw.json.gz");
  const Profile processed = read_fixture("firefox/jspi-processed.json.gz");
  EXPECT_EQ(raw.clock, Clock::monotonic);
  ASSERT_EQ(raw.threads.size(), 9);
  const Report raw_report = make_report(raw);
  const Report processed_report = make_report(processed);
  for (std::size_t i = 0; i < raw.threads.size(); ++i) {
    const Duration apart =
        raw.threads[i].samples({}).front().time - processed.threads.at(i).samples({}).front().time;
    EXPECT_NEAR(apart.count(), 0, 2000);
    EXPECT_NEAR(raw_report.threads[i].total, processed_report.threads[i].total, 10'000);
  }
}

TEST(Gecko, AnUnnamedAddressLeavesTheFunctionItsSelfTime) {
  const Profile profile = read_text(raw_gecko);
  EXPECT_THAT(timeline_of(profile), ElementsAre("1000+1000 f", "2000+1000 f", "3000+1000 ",
                                                "4000+1000 ", "5000+1000 ", "6000+1000 f"));
  EXPECT_EQ(profile.losses, (Losses{{"unknown_node", 1}}));  // The stack that is its own prefix.
  EXPECT_EQ(line_of(profile, profile.threads[0].samples({})[0]), 7);
  EXPECT_EQ(function_named(make_report(profile), "f").function,
            (Function{.name = "f", .url = "http://a:80/b.js", .line = 2, .column = 12}));
  EXPECT_THAT(profile.markers,
              ElementsAre(Marker{
                  "GCSlice", "Garbage collection", {at_us(2000), at_us(4000)}, ThreadIndex{}}));
}

TEST(Gecko, AnAddressIsSymbolizedIfItsLibraryIsAvailable) {
  const auto name = [](const LibraryAddress& address) {
    const bool known = address.path == "/lib/libxul.so" && address.offset == 0x10 &&
                       address.build_id == "52ffda63844197805e28303293f56063";
    return std::string(known ? "memcpy" : "");
  };
  EXPECT_EQ(
      timeline_of(read_profile("input", Bytes::from(raw_gecko), {.name_address = name})).at(0),
      "1000+1000 f;memcpy");
}

TEST(FirefoxProcessed, EveryLayoutGivesTheSameProfile) {
  const std::string strings = R"("stringArray":["outer","inner","a.js"])";
  const auto tables = [](const std::string& file, const std::string& prefix) {
    return R"("frameTable":{"func":[0,1]},"stackTable":{"frame":[0,1],)" + prefix +
           R"(},"funcTable":{"name":[0,1],"isJS":[true,true],"lineNumber":[1,5],)" + file + '}';
  };
  const std::string early = tables(R"("fileName":[2,2])", R"("prefix":[null,0])");
  const std::string sourced = tables(R"("source":[0,0])", R"("prefix":[null,0])");
  const std::string offset = tables(R"("source":[0,0])", R"("prefixOffset":[0,1])");
  const std::string shared = strings + R"(,"sources":{"filename":[2]})";
  const std::string times = R"("samples":{"stack":[1,0],"time":[1,2]})";
  const std::string deltas = R"("samples":{"stack":[1,0],"timeDeltas":[1,1]})";
  const std::vector<std::array<std::string, 3>> layouts = {
      {"41", "", times + ',' + early + ',' + strings},
      {"50", "", deltas + ',' + early + ',' + strings},
      {"56", strings, deltas + ',' + early},
      {"58", shared, deltas + ',' + sourced},
      {"60", shared + ',' + sourced, deltas},
      {"66", shared + ',' + offset, deltas},
      {"999", shared + ',' + offset, deltas}};
  for (const auto& [version, common, own] : layouts) {
    std::string text = R"({"meta":{"preprocessedProfileVersion":)";
    text.append(version)
        .append(R"(},"threads":[{)")
        .append(own)
        .append(R"(}],"shared":{)")
        .append(common)
        .append("}}");
    const Profile profile = read_text(text);
    EXPECT_THAT(timeline_of(profile), ElementsAre("1000+1000 outer;inner", "2000+1000 outer"))
        << version;
    EXPECT_EQ(function_named(make_report(profile), "inner").function.url, "a.js") << version;
    EXPECT_EQ(profile.diagnostics.size(), version == "999" ? 1 : 0) << version;
  }
}

TEST(FirefoxProcessed, AWeightedSampleCoversTheWaitThatItMerges) {
  const Profile profile =
      read_text(R"({"meta":{"preprocessedProfileVersion":49,"interval":1},"threads":[{
    "stringArray":["run","wait"],"funcTable":{"name":[0,1]},"frameTable":{"func":[0,1]},
    "stackTable":{"frame":[0,1],"prefix":[null,null]},
    "samples":{"stack":[0,1,1,0,0],"time":[1,2,101,102,900],"weight":[1,1,99,1,1],"threadCPUDelta":[9,9,0,9,9]}}]})");
  EXPECT_THAT(timeline_of(profile),
              ElementsAre("1000+1000 run", "2000+99000 wait", "101000+1000 wait", "102000+1000 run",
                          "900000+1000 run"));
  EXPECT_THAT(warning_texts(profile.diagnostics), ElementsAre(HasSubstr("wall-clock")));
}

TEST(Gecko, AThreadThatOnlySleptUsedNoCpuTime) {
  const Profile profile = read_text(R"({
    "meta":{"version":24,"preprocessedProfileVersion":49,"startTime":1700000000000,"interval":1,
            "sampleUnits":{"threadCPUDelta":"µs"}},
    "threads":[{"name":"sleeper","pid":"1","tid":"1","stringArray":["f"],
      "funcTable":{"name":[0],"length":1},"frameTable":{"func":[0],"length":1},
      "stackTable":{"frame":[0],"prefix":[null],"length":1},
      "samples":{"stack":[0],"time":[900],"weight":[500],"threadCPUDelta":[0],"length":1}},
     {"name":"worker","pid":"1","tid":"2","stringArray":["g"],
      "funcTable":{"name":[0],"length":1},"frameTable":{"func":[0],"length":1},
      "stackTable":{"frame":[0],"prefix":[null],"length":1},
      "samples":{"stack":[0,0],"time":[1,2],"threadCPUDelta":[1000,1000],"length":2}}]})");
  EXPECT_EQ(profile.clock, Clock::wall);
  EXPECT_EQ(make_report(profile).total, 2'000'000);
}

}  // namespace
}  // namespace stackwire::testing
