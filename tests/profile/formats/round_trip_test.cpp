#include <fmt/ranges.h>
#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <nlohmann/json.hpp>

#include <set>
#include "profile/base/json_text.h"
#include "profile/formats/formats.h"
#include "profile/formats/html/html.h"
#include "tests/support/profiles.h"

namespace stackwire::testing {
namespace {

using ::testing::ElementsAre;

int any_below(int limit) { return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, limit)); }

/// Includes what DevTools reserves, and what JSON must escape.
std::string any_text() {
  return *rc::gen::element<std::string>("", "a", "b", "(root)", "(idle)", "(program)",
                                        "(garbage collector)", "(truncated)", "(more frames)",
                                        "\"\\\n\x01", "é☃", "file:///a.js");
}

std::vector<StackId> any_stacks(ProfileBuilder& builder) {
  std::vector<StackId> stacks = {StackId::idle};
  for (int count = any_below(12); count > 0; --count) {
    const Function frame{
        FunctionKind(any_below(7)), any_text(),       any_text(), any_text(), any_below(3),
        any_below(3) - 1,           any_below(3) - 1, any_text()};
    StackId stack = *rc::gen::elementOf(stacks);
    Location place{builder.function(view(frame)), static_cast<std::uint32_t>(any_below(3))};
    if (any_below(8) == 0) {
      place.column = any_below(3);
      place.mapping =
          builder.mapping({any_text(), any_text(), UINT64_MAX - 9, UINT64_MAX, 7, any_below(2) == 0,
                           any_below(2) == 0, any_below(2) == 0, any_below(2) == 0});
      place.address = *rc::gen::element<std::uint64_t>(0, 5, UINT64_MAX - 2);
      place.inlined = any_below(2) == 0;
    }
    const LocationId id = builder.location(place);
    for (int depth = any_below(40) == 0 ? 1100 : 1; depth > 0; --depth)
      stack = builder.stack(stack, id);
    stacks.push_back(stack);
  }
  return stacks;
}

LabelSetId any_labels(ProfileBuilder& builder, bool only_tags) {
  LabelSetId tags = LabelSetId::none;
  for (const TagKey& tag : kTagKeys) tags = builder.with_label(tags, tag.key, any_text());
  if (only_tags) return tags;
  LabelSet labels = builder.draft()[tags];
  labels.push_back(builder.label({any_text(), any_text()}));
  labels.push_back(builder.label({"size", std::to_string(any_below(3)), any_text()}));
  return builder.label_set(labels);
}

std::vector<MetricId> any_metrics(ProfileBuilder& builder) {
  std::vector<MetricId> metrics;
  for (int count = 1 + any_below(3); count > 0; --count) {
    metrics.push_back(builder.metric(*rc::gen::element(Metric{"cpu"}, Metric{"wall"},
                                                       Metric{"delay", Unit::nanoseconds, "ms"},
                                                       Metric{"space", Unit::bytes})));
  }
  return metrics;
}

/// In whole microseconds, which is what a trace holds.
Profile any_profile() {
  ProfileBuilder builder(static_cast<Clock>(any_below(4)));
  const std::int64_t origin =
      *rc::gen::element<std::int64_t>(0, -5000, 7'000'000, 1'672'924'881'307'000);
  const auto any_range = [&] {
    const std::int64_t start = origin + any_below(9000);
    return TimeRange{at_us(start), at_us(start + any_below(2000))};
  };
  const std::vector<StackId> stacks = any_stacks(builder);
  const std::vector<MetricId> metrics = any_metrics(builder);
  const bool only_tags = any_below(2) == 0;
  for (int threads = any_below(4); threads > 0; --threads) {
    const ProcessIndex process =
        any_below(2) == 0 ? builder.process(any_below(2)) : builder.add_process(any_below(2));
    const ThreadIndex thread =
        builder.thread(process, *rc::gen::element<std::uint64_t>(0, 1, 2, UINT64_MAX),
                       *rc::gen::element(Pacing::observed, Pacing::marks_idle, Pacing::stated));
    builder.set_name(process, any_text());
    builder.set_name(thread, any_text());
    for (int samples = any_below(12); samples > 0; --samples) {
      const TimeRange time = any_range();
      const MetricId metric = *rc::gen::elementOf(metrics);
      const bool is_time = builder.draft()[metric].is_time();
      builder.add_sample(thread, metric,
                         {.time = time.start,
                          .stack = *rc::gen::elementOf(stacks),
                          .duration = is_time ? time.length() : Duration{},
                          .count = static_cast<std::uint64_t>(any_below(3)),
                          .value = is_time && any_below(2) == 0 ? kNoValue : any_below(9000) - 10,
                          .labels = any_labels(builder, only_tags),
                          .repaired = any_below(2) == 0});
    }
    if (any_below(2) == 0)
      builder.add_counter(
          {process, "memory", Unit(any_below(3)), {{any_range().start, any_below(99)}}});
    if (any_below(2) == 0) {
      builder.add_wait(thread, {any_range(), WaitKind(any_below(2)), *rc::gen::elementOf(stacks),
                                any_labels(builder, only_tags),
                                any_below(2) == 0 ? std::optional(ThreadIndex{}) : std::nullopt,
                                static_cast<std::uint32_t>(any_below(3))});
    }
    if (any_below(2) == 0) builder.add_marker({any_text(), any_text(), any_range(), thread});
  }
  if (any_below(2) == 0) builder.add_marker({any_text(), any_text(), any_range()});
  builder.lose(any_text(), any_below(3));
  builder.warn(DiagnosticKind{"something", "Something to know: {}"}(any_text()));
  return std::move(builder).finish();
}

std::string spelled_stack(const Profile& profile, StackId stack) {
  std::string text;
  for (; stack != StackId::idle; stack = profile[stack].caller) {
    const Location& place = profile.location_of(stack);
    const Function& function = profile[place.function];
    const CodeMapping& binary = profile[place.mapping];
    text += fmt::format(
        ";{}",
        std::tuple(to_string(function.kind), function.name, function.url, function.library,
                   function.script_id, function.line, function.column, function.system_name,
                   place.line, place.column, place.address, place.inlined, binary.path,
                   binary.build_id, binary.start, binary.end, binary.file_offset,
                   binary.has_functions, binary.has_files, binary.has_lines, binary.has_inlines));
  }
  return text;
}

/// All that a profile says, with no ids in it.
std::string spelled_out(const Profile& profile) {
  const auto range = [](TimeRange time) {
    return fmt::format("{}+{}", time.start.time_since_epoch().count(), time.length().count());
  };
  std::string text = fmt::format("{} {}\n", to_string(profile.clock), range(*profile.bounds));
  for (const Thread& thread : profile.threads) {
    const Process& process = profile[thread.process];
    text += fmt::format("{} {} {} {} {} {}\n", index_of(thread.process), process.pid, process.name,
                        thread.tid, thread.name, thread.watched ? range(*thread.watched) : "");
    for (const Wait& wait : thread.waits) {
      text += fmt::format(" {} {} {} {} {}{}\n", range(wait.time), to_string(wait.kind), wait.count,
                          wait.ended_by ? index_of(*wait.ended_by) + 1 : 0,
                          profile[wait.labels].size(), spelled_stack(profile, wait.stack));
    }
    for (std::size_t metric = 0; metric < profile.metrics.size(); ++metric) {
      for (const Sample sample : thread.samples(MetricId(metric))) {
        text += fmt::format(" {} {} {} {} {}", metric, range({sample.time, sample.end()}),
                            sample.count, sample.weight(), sample.repaired);
        for (const LabelId id : profile[sample.labels]) {
          const auto& [key, value, unit] = profile[id];
          text += fmt::format(" {}={}{}", key, value, unit ? " in " + *unit : "");
        }
        text += spelled_stack(profile, sample.stack) + '\n';
      }
    }
  }
  for (const auto& [name, unit, stated] : profile.metrics)
    text += fmt::format("{} {} {}\n", name, to_string(unit), stated);
  std::set<std::string> readings;
  for (const Counter& counter : profile.counters) {
    for (const auto& [time, value] : counter.readings) {
      readings.insert(fmt::format("{} {} {} {} {}\n", index_of(counter.process), counter.name,
                                  to_string(counter.unit), range({time, time}), value));
    }
  }
  text += fmt::to_string(fmt::join(readings, ""));
  for (const auto& [name, track, time, thread] : profile.markers) {
    text +=
        fmt::format("{}|{} {} {}\n", name, track, range(time), thread ? index_of(*thread) + 1 : 0);
  }
  for (const Diagnostic& notice : profile.notices()) text += notice.code + ' ' + notice.text + '\n';
  return text;
}

TEST(RoundTrip, AnyProfileReadsBackFromItsTrace) {
  const auto property = [] {
    const Profile profile = any_profile();
    RC_ASSERT(spelled_out(read_text(written(profile))) == spelled_out(profile));
  };
  rc::detail::TestParams parameters;
  parameters.seed = 1;
  parameters.maxSuccess = 200;
  parameters.disableShrinking = true;
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata(), parameters);
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << message.str();
}

TEST(RoundTrip, PprofKeepsTimesCountsThreadsAndTags) {
  const Profile profile = read_fixture("dart/split-usertags.json.gz");
  const Report before = make_report(profile);
  const Report after = make_report(read_text(written(profile, "pprof")));
  EXPECT_EQ(after.samples, before.samples);
  EXPECT_EQ(Duration(after.total), Duration(before.total));
  EXPECT_EQ(after.user_tags, before.user_tags);
  EXPECT_EQ(after.vm_tags, before.vm_tags);
  EXPECT_EQ(after.threads.at(0).tid, before.threads.at(0).tid);
  EXPECT_EQ(Duration(function_named(after, "hot").total.amount),
            Duration(function_named(before, "hot").total.amount));
  EXPECT_EQ(function_named(after, "hot").function.line, 9);
}

TEST(RoundTrip, FoldedKeepsCountsAndThreads) {
  const Report report =
      make_report(read_text(written(read_fixture("py-spy/speedscope.json.gz"), "folded")));
  EXPECT_EQ(report.threads.size(), 3);
  EXPECT_EQ(function_named(report, "warm").self.samples, 813);
}

TEST(RoundTrip, ANameCannotEndAFoldedFrameOrLine) {
  ProfileBuilder builder;
  const StackId stack = builder.stack(StackId::idle, builder.function({.name = "a;b 5\nc"}));
  builder.add_sample(builder.thread(builder.process(1), 1, Pacing::observed), {.stack = stack});
  EXPECT_EQ(written(std::move(builder).finish(), "folded"), "a:b 5 c 1\n");
}

TEST(RoundTrip, ACpuProfileMarksAGapAsIdle) {
  const Profile profile = profile_of({{1000, "a"}, {2000, "a;b"}, {3000, "a"}, {900'000, "a"}});
  EXPECT_THAT(timeline_of(read_text(written(profile, "cpuprofile"))),
              ElementsAre("1000+1000 a", "2000+1000 a;b", "3000+1000 a", "4000+896000 ",
                          "900000+1000 a", "901000+0 "));
}

TEST(Writers, EachSampledThreadHasAnInstantEventForOlderDevTools) {
  const Profile profile = read_text(R"({"runtimeName":"vm","samples":[
      {"timestamp":1000,"threadId":7,"callStack":[{"functionName":"f"}]},
      {"timestamp":1000,"threadId":8,"callStack":[{"functionName":"f"}]}]})");
  std::vector<int> threads;
  const nlohmann::json trace = nlohmann::json::parse(written(profile));
  for (const nlohmann::json& event : trace["traceEvents"]) {
    if (event["ph"] == "I" && event["name"] == "SamplingStarted") threads.push_back(event["tid"]);
  }
  EXPECT_THAT(threads, ElementsAre(7, 8));
}

TEST(Writers, NumbersAreFormattedAsFmtFormatsThem) {
  std::vector<std::int64_t> numbers = {INT64_MIN, -1, 0, 99'999'999, 100'000'000, INT64_MAX};
  for (std::int64_t i = 1; i < 10'000; ++i)
    numbers.insert(numbers.end(), {i, i * 10'000, i * 10'001});
  std::string text;
  append_numbers(text, numbers);
  EXPECT_TRUE(text == fmt::to_string(fmt::join(numbers, ",")));
}

TEST(Writers, ALongRecordingComesInBoundedPieces) {
  ProfileBuilder builder;
  const ThreadIndex thread = builder.thread(builder.process(1), 1, Pacing::observed);
  for (std::int64_t i = 0; i < 40'000; ++i) {
    builder.add_sample(
        thread,
        {at_us(i * 1000), stack_of(builder, fmt::format("main;function_{:x}", i * 0x9E3779B9))});
  }
  const auto profile = std::make_shared<const Profile>(std::move(builder).finish());
  for (const OutputFormat& format : output_formats()) {
    // The first holds only bytes, and the second needs a build with the page.
    if (format.name == "heapprofile" || (format.name == "html" && kPageHtml.empty())) continue;
    std::size_t count = 0;
    for (OutputGenerator pieces = format.write(*profile); const auto piece = pieces.next();
         ++count) {
      EXPECT_LT(piece->size(), 2 * kPieceBytes) << format.name;
    }
    // A picture leaves out what is too narrow to see, and so stays small.
    EXPECT_GT(count, format.name == "svg" ? 0 : 1) << format.name;
  }
}

TEST(Neutral, KeysOfOtherFormatsAreIgnored) {
  for (const std::string key : {"meta", "functions", "nodes", "stackFrames"}) {
    const Profile profile =
        read_text(R"({"runtimeName":"toy","threads":[],"samples":[],")" + key + R"(":{}})");
    EXPECT_EQ(profile.format, "neutral") << key;
  }
}

}  // namespace
}  // namespace stackwire::testing
