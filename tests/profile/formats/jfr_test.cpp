#include <gmock/gmock.h>

#include "tests/support/jfr_writer.h"
#include "tests/support/profiles.h"

namespace stackwire::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::Pair;

TEST(Jfr, GivesALambdaTheSameNameInEveryRunAndVersion) {
  JfrWriter file;
  for (const char* holder :
       {"shop/Cart$$Lambda$7/2065951873", "shop/Cart$$Lambda$12.1831932724",
        "shop/Cart$$Lambda$14+0x0000000800c01234.543846639",
        "shop/Cart$$Lambda+0x00007f8177090218/54", "shop/Cart$$Lambda.0x00007f8177090218",
        "shop/Cart$1", "shop/v2/Cart2000"})
    file.execution_sample(file.stack({{holder, "run"}}));
  EXPECT_THAT(totals_by_stack(read_text(file.bytes()), "samples"),
              ElementsAre(Pair("shop.Cart$$Lambda.run", 5), Pair("shop.Cart$1.run", 1),
                          Pair("shop.v2.Cart2000.run", 1)));
}

TEST(Jfr, ShowsTheMachineCodeOfAsyncProfilerWithItsLibrary) {
  JfrWriter file;
  file.execution_sample(file.stack({{"", "do_syscall_64", "(Lk;)L;"},
                                    {"libjvm.so", "os::naked_yield", "()L;"},
                                    {"", "itable stub", "()L;"},
                                    {"shop/Cart", "add"}}));
  file.execution_sample(file.stack({{"shop/Cart", "add"}, {"", "break_compiled", "()L;"}}));
  const Profile profile = read_text(file.bytes());
  EXPECT_THAT(totals_by_stack(profile, "samples"),
              ElementsAre(Pair("(truncated);shop.Cart.add", 1),
                          Pair("shop.Cart.add;itable stub;os::naked_yield;do_syscall_64", 1)));
  EXPECT_THAT(profile.functions, ::testing::IsSupersetOf({Function{.kind = FunctionKind::native,
                                                                   .name = "os::naked_yield",
                                                                   .library = "libjvm.so"},
                                                          Function{.kind = FunctionKind::kernel,
                                                                   .name = "do_syscall_64",
                                                                   .library = "[kernel]"}}));
}

/// Starts a file as async-profiler does for `-e EVENT -i INTERVAL`.
JfrWriter async_profiler_file(const std::string& event, const std::string& interval) {
  JfrWriter file;
  file.setting("jdk.ActiveRecording", "version", "4.1");
  file.setting("jdk.ActiveRecording", "event", event);
  file.setting("jdk.ExecutionSample", "interval", interval);
  return file;
}

TEST(Jfr, WeighsASampleOfAsyncProfilerByItsEventAndInterval) {
  struct Case {
    std::string event, interval, metric;
    std::int64_t value;
  };
  for (const Case& each :
       {Case{"cpu", "2000000", "cpu", 2'000'000}, Case{"itimer", "0", "cpu", 10'000'000},
        Case{"cache-misses", "5000", "cache-misses", 5000}, Case{"cycles", "0", "samples", 1},
        Case{"cpu", "-5", "samples", 1}}) {
    JfrWriter file = async_profiler_file(each.event, each.interval);
    file.execution_sample(file.stack({{"Shop", "price"}}), "STATE_DEFAULT");
    const Profile profile = read_text(file.bytes());
    EXPECT_THAT(totals_by_stack(profile, each.metric), ElementsAre(Pair("Shop.price", each.value)));
    EXPECT_EQ(profile.diagnostics.size(), each.metric == "samples" ? 1 : 0) << each.event;
  }
}

TEST(Jfr, CountsABatchOfWallClockSamplesInFull) {
  JfrWriter file = async_profiler_file("wall", "0");
  file.event("profiler.WallClockSample", file.stack({{"Shop", "price"}}),
             {{"state", "STATE_RUNNABLE"}, {"samples", 1U}});
  file.event("profiler.WallClockSample", file.stack({{"Shop", "doze"}}),
             {{"state", "STATE_SLEEPING"}, {"samples", 9U}});
  const Profile profile = read_text(file.bytes());
  EXPECT_THAT(totals_by_stack(profile, "wall"),
              ElementsAre(Pair("Shop.doze", 450'000'000), Pair("Shop.price", 50'000'000)));
  EXPECT_EQ(profile.sample_count(), 10);
  EXPECT_FALSE(profile.find_metric("cpu"));
}

TEST(Jfr, KeepsWallClockSamplesOutOfCpuTimeInEveryChunk) {
  JfrWriter first = async_profiler_file("cpu", "1000");
  first.setting("jdk.ExecutionSample", "wall", "7000");
  JfrWriter second;
  second.execution_sample(second.stack({{"Shop", "price"}}), "STATE_DEFAULT");
  second.execution_sample(second.stack({{"Shop", "price"}}), "STATE_RUNNABLE");
  second.execution_sample(second.stack({{"Shop", "doze"}}), "STATE_SLEEPING");
  const Profile profile = read_text(first.bytes() + second.bytes());
  EXPECT_THAT(totals_by_stack(profile, "cpu"), ElementsAre(Pair("Shop.price", 1000)));
  EXPECT_THAT(totals_by_stack(profile, "wall"),
              ElementsAre(Pair("Shop.doze", 7000), Pair("Shop.price", 7000)));
}

TEST(Jfr, ScalesASampledMallocToTheBytesThatItStandsFor) {
  JfrWriter file;
  file.setting("profiler.Malloc", "nativemem", "4096");
  file.event("profiler.Malloc", file.stack({{"Shop", "small"}}), {{"size", 16U}});
  file.event("profiler.Malloc", file.stack({{"Shop", "large"}}), {{"size", 100'000U}});
  file.event("profiler.Free", {});
  const Profile profile = read_text(file.bytes());
  EXPECT_THAT(totals_by_stack(profile, "malloc_space"),
              ElementsAre(Pair("Shop.large", 100'000), Pair("Shop.small", 4096)));
  EXPECT_THAT(profile.diagnostics, ElementsAre());
}

TEST(Jfr, OpensOnRunningSamplesWhateverComesFirst) {
  JfrWriter file;
  file.event("jdk.ObjectAllocationInNewTLAB", file.stack({{"Shop", "fill"}}), {{"tlabSize", 64U}});
  file.execution_sample(file.stack({{"Shop", "doze"}}), "STATE_SLEEPING");
  file.execution_sample(file.stack({{"Shop", "price"}}));
  const Profile profile = read_text(file.bytes());
  EXPECT_THAT(totals_by_stack(profile, profile[profile.default_metric()].name),
              ElementsAre(Pair("Shop.price", 1)));
  EXPECT_THAT(totals_by_stack(profile, "sleeping_samples"), ElementsAre(Pair("Shop.doze", 1)));
}

TEST(Jfr, TakesCpuTimeFromTheCpuTimeSamplerAlone) {
  JfrWriter file;
  file.setting("jdk.ExecutionSample", "period", "20 ms");
  file.execution_sample(file.stack({{"Shop", "price"}}));
  file.event("jdk.CPUTimeSample", file.stack({{"Shop", "price"}}), {{"samplingPeriod", 4000U}});
  file.event("jdk.CPUTimeSample", {}, {{"samplingPeriod", 8000U}});
  file.event("jdk.CPUTimeSamplesLost", {}, {{"lostSamples", 3U}});
  const Profile profile = read_text(file.bytes());
  EXPECT_THAT(totals_by_stack(profile, "cpu"),
              ElementsAre(Pair("(no stack)", 8000), Pair("Shop.price", 4000)));
  EXPECT_THAT(totals_by_stack(profile, "java_samples"), ElementsAre(Pair("Shop.price", 1)));
  EXPECT_THAT(profile.losses, ElementsAre(Pair("sampler_behind", 3)));
  EXPECT_THAT(profile.diagnostics, ElementsAre());
}

TEST(Jfr, NamesTheEventsWithStacksThatItLeavesOut) {
  JfrWriter file = async_profiler_file("cpu", "0");
  const JfrWriter::Stack stack = file.stack({{"Shop", "price"}});
  file.execution_sample(stack);
  for (const char* type : {"jdk.SocketRead", "shop.Order", "shop.Order"}) file.event(type, stack);
  file.event("jdk.CPULoad", {});
  EXPECT_THAT(read_text(file.bytes()).diagnostics.at(0).text,
              ::testing::HasSubstr(": shop.Order (2), jdk.SocketRead (1)."));
}

}  // namespace
}  // namespace stackwire::testing
