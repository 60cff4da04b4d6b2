#include <gmock/gmock.h>

#include "profile/model/merge.h"
#include "tests/support/profiles.h"

namespace stackwire::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

/// One source's samples of process 40: ten of 1 ms on one thread, all in one function.
struct SampledProcess {
  std::string name;
  std::uint64_t tid = 40;
  std::string_view metric = kWallMetric;
  std::string function;
  FunctionKind kind = FunctionKind::script;
  bool has_addresses = false;
  std::int64_t start_us = 1000;

  [[nodiscard]] Profile profile() const {
    ProfileBuilder builder(Clock::monotonic);
    builder.set_usual_time(metric);
    const ProcessIndex process = builder.process(40);
    builder.set_name(process, name);
    const ThreadIndex thread = builder.thread(process, tid, Pacing::stated);
    const StackId stack = builder.stack(
        StackId::idle,
        builder.location(
            {.function = builder.function({.kind = kind, .name = function}),
             .mapping = has_addresses ? builder.mapping({.path = "/bin/app"}) : MappingId::none}));
    for (std::int64_t i = 0; i < 10; ++i)
      builder.add_sample(thread, {at_us(start_us + 1000 * i), stack, std::chrono::milliseconds(1)});
    return std::move(builder).finish();
  }
};

SampledProcess natively_sampled(std::string_view metric, FunctionKind kind = FunctionKind::script) {
  return {.name = "node",
          .metric = metric,
          .function = "from_kernel",
          .kind = kind,
          .has_addresses = true};
}

SampledProcess sampled_by_v8() { return {.name = "Node.js", .tid = 0, .function = "from_runtime"}; }

Profile merged_sources(const SampledProcess& first, const SampledProcess& second) {
  return merge({first.profile(), second.profile()});
}

constexpr std::int64_t kOneSourceNanoseconds = 10'000'000;

TEST(SampledTwice, EveryOutputCountsTheThreadOnce) {
  const Profile profile = merged_sources(natively_sampled(kWallMetric), sampled_by_v8());
  EXPECT_EQ(make_report(profile).total, kOneSourceNanoseconds);
  EXPECT_THAT(warning_texts(profile.notices()),
              Contains(HasSubstr("Process 40 was sampled twice")));
  EXPECT_EQ(written(profile, "folded"), "from_kernel 10\n");
  for (const std::string_view format : {"pprof", "devtools"})
    EXPECT_EQ(make_report(read_text(written(profile, format))).total, kOneSourceNanoseconds)
        << format;
}

TEST(SampledTwice, TimelinesAndAProcessFilterStillShowTheOtherSamples) {
  const Profile profile = merged_sources(natively_sampled(kWallMetric), sampled_by_v8());
  for (const std::string_view format : {"perfetto", "cpuprofile"})
    EXPECT_THAT(written(profile, format), HasSubstr("from_runtime")) << format;
  const Profile stored = read_text(written(profile));
  const Report report = make_report(Selection(stored, {.processes = {"Node.js"}}));
  EXPECT_EQ(report.metric.name, "wall_duplicate");
  EXPECT_EQ(function_named(report, "from_runtime").self.amount, kOneSourceNanoseconds);
}

TEST(SampledTwice, TheRuntimesSamplesStayIfOnlyTheyHaveScriptFrames) {
  const Profile profile =
      merged_sources(natively_sampled(kWallMetric, FunctionKind::native), sampled_by_v8());
  EXPECT_EQ(written(profile, "folded"), "from_runtime 10\n");
}

TEST(SampledTwice, ARuntimeThatGivesTheKernelsThreadIdsIsMatchedByThem) {
  const SampledProcess firefox{.name = "Firefox", .metric = kCpuMetric, .function = "from_runtime"};
  const Profile profile =
      merged_sources(natively_sampled(kCpuMetric, FunctionKind::native), firefox);
  EXPECT_EQ(written(profile, "folded"), "from_runtime 10\n");
}

TEST(SampledTwice, DifferentMetricsStayAndTheOneWithScriptFramesIsTheDefault) {
  for (const auto& [kind, usual] :
       {std::pair(FunctionKind::script, kCpuMetric), {FunctionKind::native, kWallMetric}}) {
    const Profile profile =
        read_text(written(merged_sources(natively_sampled(kCpuMetric, kind), sampled_by_v8())));
    EXPECT_EQ(Selection(profile).metric().name, usual);
    EXPECT_THAT(profile.notices(), IsEmpty());
    EXPECT_EQ(written(Selection(profile, {.metric = "cpu"}), "folded"), "from_kernel 10\n");
    EXPECT_EQ(written(Selection(profile, {.metric = "wall"}), "folded"), "from_runtime 10\n");
  }
}

TEST(SampledTwice, SamplesOfAnotherTimeOrOfAnotherContainerAllCount) {
  SampledProcess later = sampled_by_v8();
  later.start_us = 11'000;
  SampledProcess other_container = sampled_by_v8();
  other_container.name = "Deno";
  for (const Profile& profile : {merged_sources(natively_sampled(kWallMetric), later),
                                 merged_sources(sampled_by_v8(), other_container)}) {
    EXPECT_EQ(make_report(profile).total, 2 * kOneSourceNanoseconds);
    EXPECT_THAT(warning_texts(profile.notices()), Not(Contains(HasSubstr("twice"))));
  }
}

}  // namespace
}  // namespace stackwire::testing
