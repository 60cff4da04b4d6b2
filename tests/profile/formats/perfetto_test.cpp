#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <random>

#include "tests/support/profiles.h"

namespace stackwire {
namespace {

/// "TRACK NAME START+LENGTH" for each slice and instant, in the order of the file.
std::vector<std::string> perfetto_slices(const Profile& profile) {
  const auto trace = nlohmann::json::parse(testing::written(profile, "perfetto"));
  std::map<int, std::string> tracks;
  std::vector<std::string> slices;
  for (const auto& event : trace.at("traceEvents")) {
    if (event["ph"] == "M") {
      tracks[event["tid"]] = event["args"]["name"];
    } else {
      slices.push_back(fmt::format("{} {} {}+{}", tracks.at(event["tid"]), event.value("name", ""),
                                   event.value("ts", 0), event.value("dur", 0)));
    }
  }
  return slices;
}

TEST(PerfettoWriter, CallersComeFirstAndIdleEndsAllSlices) {
  const Profile profile = testing::profile_of(
      {{10, "a;b;c"}, {20, "a;b;c"}, {30, "a;b"}, {40, "a;d"}, {50, ""}, {60, "a;d"}});
  EXPECT_THAT(perfetto_slices(profile),
              ::testing::ElementsAre("main a 10+40", "main b 10+30", "main c 10+20", "main d 40+10",
                                     "main a 60+10", "main d 60+10"));
}

TEST(PerfettoWriter, MarkersThatOverlapGetAnotherRow) {
  Profile profile = testing::profile_of({{10, "a"}});
  for (const auto& [name, start, end] :
       {std::tuple("inner", 10, 20), {"outer", 10, 50}, {"across", 40, 60}, {"now", 55, 55}}) {
    profile.markers.push_back({name, "UI", {testing::at_us(start), testing::at_us(end)}});
  }
  EXPECT_THAT(perfetto_slices(profile),
              ::testing::ElementsAre("main a 10+1000", "UI outer 10+40", "UI inner 10+10",
                                     "UI now 55+0", "UI 2 across 40+20"));
}

TEST(PerfettoWriter, TagsHaveATrackThatIsNotReadBackAsWork) {
  const Profile profile = testing::read_fixture("dart/split-usertags.json.gz");
  EXPECT_THAT(perfetto_slices(profile), ::testing::Contains(::testing::HasSubstr(": User tag ")));
  EXPECT_EQ(Duration(make_report(testing::read_text(testing::written(profile, "perfetto"))).total),
            Duration(make_report(profile).total));
}

TEST(PerfettoWriter, RandomStacksReadBackToTheSameTimes) {
  std::mt19937 random(7);
  for (int round = 0; round < 50; ++round) {
    std::vector<std::pair<std::int64_t, std::string>> samples = {{10, "a;b"}};
    for (int i = 0; i < 60; ++i) {
      std::string stack;
      for (auto depth = random() % 6; depth > 0; --depth) stack += random() % 4 == 0 ? ";b" : ";a";
      samples.emplace_back(samples.back().first + (random() % 9 == 0 ? 500 : random() % 20),
                           stack.erase(0, 1));
    }
    const Profile profile = testing::profile_of(samples);
    const Report read_back = make_report(testing::read_text(testing::written(profile, "perfetto")));
    for (const Report::FunctionRow& row : make_report(profile).functions) {
      const Report::FunctionRow same = testing::function_named(read_back, row.function.name);
      EXPECT_EQ(Duration(same.self.amount), Duration(row.self.amount)) << round;
      EXPECT_EQ(Duration(same.total.amount), Duration(row.total.amount)) << round;
    }
  }
}

}  // namespace
}  // namespace stackwire
