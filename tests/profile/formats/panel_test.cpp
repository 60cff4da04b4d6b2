// What a trace and a cpuprofile hold only for DevTools' Performance panel.
#include <gmock/gmock.h>

#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "profile/model/counter_names.h"
#include "profile/model/waits.h"
#include "tests/support/profiles.h"

namespace stackwire::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::Pair;

/// The samples of one `Profile` event and its chunks.
struct DrawnProfile {
  std::map<int, std::string> stack_of_node;
  std::int64_t time = 0;
  /// The start and the stack of each, which is written "outer;inner".
  std::vector<std::pair<std::int64_t, std::string>> samples;
  /// As DevTools charges them.
  std::map<int, std::int64_t> line_times;

  void add_chunk(const nlohmann::json& data) {
    for (const nlohmann::json& node : data["cpuProfile"]["nodes"]) {
      const int parent = node.value("parent", 1);
      stack_of_node[node["id"]] = (parent == 1 ? "" : stack_of_node[parent] + ';') +
                                  node["callFrame"]["functionName"].get<std::string>();
    }
    for (std::size_t i = 0; i < data["timeDeltas"].size(); ++i) {
      const std::int64_t delta = data["timeDeltas"][i];
      if (data.contains("columns") && !samples.empty()) line_times[data["lines"][i]] += delta;
      samples.emplace_back(time += delta, stack_of_node[data["cpuProfile"]["samples"][i]]);
    }
  }

  [[nodiscard]] std::map<std::string, std::int64_t> self_times() const {
    std::map<std::string, std::int64_t> times;
    for (std::size_t i = 1; i < samples.size(); ++i)
      times[samples[i - 1].second] += samples[i].first - samples[i - 1].first;
    times.erase("(idle)");
    return times;
  }
};

/// By the name of their thread.
std::map<std::string, DrawnProfile> drawn_profiles(const Selection& selection) {
  std::map<int, std::string> names;
  std::map<std::string, DrawnProfile> profiles;
  const nlohmann::json trace = nlohmann::json::parse(written(selection));
  for (const nlohmann::json& event : trace["traceEvents"]) {
    if (event["name"] == "thread_name") names.try_emplace(event["tid"], event["args"]["name"]);
    if (event["name"] == "Profile") profiles[names[event["tid"]]].time = event["ts"];
    if (event["name"] == "ProfileChunk")
      profiles[names[event["tid"]]].add_chunk(event["args"]["data"]);
  }
  return profiles;
}

class PanelTrace : public ::testing::Test {
 protected:
  PanelTrace() {
    builder.set_name(builder.process(1), "app");
    builder.set_name(thread, "main");
  }

  void run(std::int64_t start, std::int64_t length, std::string_view stack, int line = 0) {
    builder.add_sample(thread, {at_us(start), builder.at_line(stack_of(builder, stack), line),
                                std::chrono::microseconds(length)});
  }
  void wait(std::int64_t start, std::int64_t end, WaitKind kind, std::string_view stack = "") {
    builder.watch(thread, {at_us(start), at_us(end)});
    builder.add_wait(
        thread, {{at_us(start), at_us(end)},
                 kind,
                 stack_of(builder, stack),
                 stack.empty() ? LabelSetId::none : wait_labels(builder, WaitCause::lock, "till")});
  }

  ProfileBuilder builder;
  ThreadIndex thread = builder.thread(builder.process(1), 1, Pacing::stated);
};

TEST_F(PanelTrace, OnlyAPreemptionIsALeafAndItIsNotReadBack) {
  run(1000, 1000, "main;a");
  wait(1500, 4500, WaitKind::preempted);
  run(5000, 1000, "main;b");
  wait(6000, 8000, WaitKind::blocked, "main;take");
  run(8000, 1000, "main;a");
  run(90'000, 1000, "main;a");
  const Profile profile = std::move(builder).finish();
  auto drawn = drawn_profiles(profile);
  EXPECT_THAT(
      drawn["app: main"].self_times(),
      ElementsAre(Pair("main;a", 3000), Pair("main;a;(preempted)", 3000), Pair("main;b", 1000)));
  EXPECT_THAT(drawn["app: main (waiting)"].self_times(),
              ElementsAre(Pair("(preempted)", 3000), Pair("main;take;(waiting: lock till)", 2000)));

  const Profile again = read_text(written(profile));
  EXPECT_EQ(timeline_of(again), timeline_of(profile));
  EXPECT_EQ(again.threads.size(), 1);
  EXPECT_EQ(again.processes.size(), 1);
}

TEST_F(PanelTrace, KernelTimeIsDrawnUnderTheCallersAroundItAndReadBackWithoutThem) {
  const StackId kernel = builder.stack(StackId::idle, builder.function(kKernelTimeFunction));
  run(1000, 1000, "main;a");
  for (const std::int64_t start : {2000, 3000})
    builder.add_sample(thread, {at_us(start), kernel, std::chrono::milliseconds(1), 0});
  run(4000, 1000, "main;b");
  const Profile profile = std::move(builder).finish();
  EXPECT_THAT(drawn_profiles(profile)["app: main"].self_times(),
              ElementsAre(Pair("main;(kernel)", 2000), Pair("main;a", 1000), Pair("main;b", 1000)));
  EXPECT_EQ(timeline_of(read_text(written(profile))), timeline_of(profile));
}

TEST_F(PanelTrace, TooManyWaitsAreSummedWithExactTotals) {
  constexpr std::int64_t kWaits = 60'000;
  for (std::int64_t i = 1; i <= kWaits; ++i)
    wait(i * 100, i * 100 + (i % 2 == 0 ? 7 : 60), WaitKind::blocked, i % 2 == 0 ? "a;b" : "a;c");
  const DrawnProfile drawn = drawn_profiles(std::move(builder).finish())["app: main (waiting)"];
  EXPECT_LT(drawn.samples.size(), kWaits);
  EXPECT_THAT(drawn.self_times(), ElementsAre(Pair("a;b;(waiting: lock till)", 7 * kWaits / 2),
                                              Pair("a;c;(waiting: lock till)", 60 * kWaits / 2)));
}

/// Three busy processes, and 300 that each run for `length` microseconds at the same moment.
Profile whole_machine(std::int64_t length) {
  ProfileBuilder builder;
  for (int pid = 1; pid <= 303; ++pid) {
    const bool is_busy = pid <= 3;
    const ProcessIndex process = builder.process(pid);
    builder.set_name(process, is_busy ? "busy" + std::to_string(pid) : "idle");
    builder.set_cgroup(process, "/system.slice/" + std::to_string(pid));
    const ThreadIndex thread = builder.thread(process, pid, Pacing::stated);
    builder.set_name(thread, "main");
    builder.add_sample(thread, {at_us(is_busy ? 1000 : 99'000), stack_of(builder, "main;work"),
                                std::chrono::microseconds(is_busy ? 100'000 : length)});
    if (!is_busy) builder.add_wait(thread, {{at_us(1000), at_us(99'000)}});
    builder.add_counter(
        {process, std::string(kResidentCounter), Unit::bytes, {{at_us(1000), pid}}});
  }
  return std::move(builder).finish();
}

TEST(PanelOfManyProcesses, OnlyTheBusiestGetTracksAndAllAreReadBack) {
  const Profile profile = whole_machine(100);
  const nlohmann::json trace = nlohmann::json::parse(written(profile));
  std::set<int> listed;
  std::set<int> with_memory_graph;
  for (const nlohmann::json& event : trace["traceEvents"]) {
    if (event["name"] == "UpdateCounters") with_memory_graph.insert(event["pid"].get<int>());
    if (event["name"] != "TracingStartedInBrowser") continue;
    for (const nlohmann::json& frame : event["args"]["data"]["frames"]) {
      if (frame["isOutermostMainFrame"] == false) listed.insert(frame["processId"].get<int>());
    }
  }
  EXPECT_THAT(listed, ElementsAre(1, 2, 3));
  EXPECT_THAT(with_memory_graph, ElementsAre(1, 2, 3));
  const DrawnProfile others = drawn_profiles(profile)["300 other processes"];
  EXPECT_THAT(others.self_times(), ElementsAre(Pair("idle;main;work", 300 * 100)));
  EXPECT_EQ(others.time, 101'000);

  const Profile again = read_text(written(profile));
  ASSERT_EQ(again.threads.size(), 303);
  EXPECT_EQ(again.counters, profile.counters);
  EXPECT_EQ(timeline_of(again, 302), timeline_of(profile, 302));
  EXPECT_EQ(again.threads[302].waits.size(), 1);
  EXPECT_EQ(again.processes[302].cgroup, "/system.slice/303");
}

TEST(PanelOfManyProcesses, ASumLongerThanTheRecordingTakesFurtherTracks) {
  auto drawn = drawn_profiles(whole_machine(500));
  for (const char* title : {"300 other processes (1 of 2)", "300 other processes (2 of 2)"}) {
    EXPECT_THAT(drawn[title].self_times(), ElementsAre(Pair("idle;main;work", 150 * 500)));
    EXPECT_EQ(drawn[title].time, 101'000);
  }
}

TEST_F(PanelTrace, EachLineIsChargedWithItsOwnSamplesOnce) {
  const FunctionId function = builder.function({.name = "f", .url = "file:///a.c"});
  for (const auto& [start, length, line] :
       {std::tuple(1000, 700, 3), {1700, 40, 4}, {1800, 5, 3}}) {
    builder.add_sample(thread, {at_us(start), builder.stack(StackId::idle, function, line),
                                std::chrono::microseconds(length)});
  }
  auto drawn = drawn_profiles(std::move(builder).finish());
  EXPECT_THAT(drawn["app: main"].line_times, ElementsAre());
  EXPECT_THAT(drawn["(line times)"].line_times, ElementsAre(Pair(3, 705), Pair(4, 40)));
}

TEST_F(PanelTrace, MarkersThatFindNoRoomAboveTheChartAreDrawnBelowIt) {
  run(1000, 9000, "main");
  for (const char* track : {"a", "b", "c", "d", "e"})
    builder.add_marker({"frame", track, {at_us(1000), at_us(5000)}, thread});
  builder.add_marker({"inside", "e", {at_us(2000), at_us(3000)}, thread});
  builder.add_marker({"overlapping", "e", {at_us(4000), at_us(6000)}, thread});
  const Profile profile = std::move(builder).finish();
  auto drawn = drawn_profiles(profile);
  EXPECT_FALSE(drawn.contains("app: main: d"));
  EXPECT_THAT(drawn["app: main: e"].self_times(),
              ElementsAre(Pair("frame", 3000), Pair("frame;inside", 1000)));
  EXPECT_THAT(drawn["app: main: e 2"].self_times(), Contains(Pair("overlapping", 2000)));
  EXPECT_EQ(read_text(written(profile)).markers, profile.markers);
}

TEST_F(PanelTrace, ACpuprofilesTimesAreEighthsOfAMillisecondAndKeepEverySelfTime) {
  // Rounding each time by itself would give all of this loop to one function.
  for (std::int64_t start = 7; start < 100'000; start += 125) {
    run(start, 25, "main;short");
    run(start + 25, 100, "main;long");
  }
  const std::string text = written(std::move(builder).finish(), "cpuprofile");
  const nlohmann::json cpuprofile = nlohmann::json::parse(text);
  EXPECT_EQ(cpuprofile["startTime"], 125);
  for (const std::int64_t delta : cpuprofile["timeDeltas"]) ASSERT_EQ(delta % 125, 0);
  const Report report = make_report(read_text(text));
  EXPECT_NEAR(function_named(report, "short").self.amount, 20'000'000, 125'000);
  EXPECT_NEAR(function_named(report, "long").self.amount, 80'000'000, 125'000);
}

}  // namespace
}  // namespace stackwire::testing
