#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "profile/capture/live_blocks.h"
#include "profile/formats/journal/journal.h"
#include "profile/formats/trace/blocks.h"
#include "profile/model/copy.h"
#include "profile/query/diff.h"
#include "tests/support/profiles.h"

namespace stackwire::testing {
namespace {

using namespace std::chrono_literals;
using SelfBytes = std::map<std::string, std::int64_t>;

constexpr std::int64_t kHeapStart = 5'000'000;

/// Two batches of a program that `old` has given 500 bytes before the recording. `leak` keeps 1000,
/// `spike` has 8000 for a while, and `churn` has 2000 twice, on another thread.
std::vector<Batch> batches_of_heap() {
  LiveBlocks blocks({kAllocSpaceMetric, kInuseSpaceMetric, kPeakSpaceMetric}, Pacing::stated);
  std::vector<Batch> batches;
  ProfileBuilder batch(Clock::monotonic);
  // The times are no whole microseconds, which a trace rounds them to.
  const auto at = [](std::int64_t us) { return at_us(kHeapStart + us) + 321ns; };
  const auto allocate = [&](std::uint64_t id, std::int64_t us, std::string name,
                            std::int64_t bytes) {
    blocks.allocate(
        1, name == "churn" ? 2 : 1, id,
        {.allocated = at(us), .stack = stack_of(batch, "main;" + name), .bytes = bytes});
  };
  const auto close = [&](std::int64_t us) {
    batch.add_sample(batch.thread(batch.process(1), 1, Pacing::stated),
                     {at_us(kHeapStart + us - 500), stack_of(batch, "main"), 500us});
    blocks.close_batch(batch);
    batches.push_back(std::exchange(batch, ProfileBuilder(Clock::monotonic)).take_batch());
  };
  allocate(1, -100, "old", 500);
  allocate(2, 100, "leak", 1000);
  allocate(3, 200, "churn", 2000);
  blocks.release(1, 3, at(300));
  allocate(4, 400, "spike", 8000);
  close(500);
  blocks.release(1, 4, at(600));
  allocate(3, 700, "churn", 2000);
  blocks.release(1, 3, at(800));
  close(1000);
  return batches;
}

Profile profile_of_batches(std::span<const Batch> batches) {
  ProfileBuilder builder(Clock::monotonic);
  for (const Batch& batch : batches) copy_into(builder, batch);
  builder.cover({at_us(kHeapStart), at_us(kHeapStart + 1000)});
  return std::move(builder).finish();
}

SelfBytes self_amounts(const Selection& selection) {
  SelfBytes amounts;
  for (const Report::FunctionRow& row : make_report(selection).functions) {
    if (row.self.amount != 0) amounts[row.function.name] += row.self.amount;
  }
  return amounts;
}

const std::map<std::string, SelfBytes>& true_heap() {
  static const std::map<std::string, SelfBytes> kBytes = {
      {"alloc_space", {{"leak", 1000}, {"spike", 8000}, {"churn", 4000}}},
      {"inuse_space", {{"leak", 1000}}},
      {"peak_space", {{"old", 500}, {"leak", 1000}, {"spike", 8000}}}};
  return kBytes;
}

void expect_true_heap(const Profile& profile) {
  for (const auto& [metric, bytes] : true_heap())
    EXPECT_EQ(self_amounts({profile, {.metric = metric}}), bytes) << metric;
}

class MemoryFormats : public ::testing::Test {
 protected:
  Profile profile = profile_of_batches(batches_of_heap());
};

TEST_F(MemoryFormats, ATraceAndAPprofFileHoldEveryMetric) {
  expect_true_heap(profile);
  expect_true_heap(read_text(written(profile, "devtools")));
  expect_true_heap(read_text(written(profile, "pprof")));
}

TEST_F(MemoryFormats, FormatsOfAmountsHoldTheChosenMetric) {
  for (const auto& [metric, bytes] : true_heap()) {
    const Selection selection(profile, {.metric = metric});
    for (const char* format : {"devtools", "pprof", "speedscope", "heapprofile"}) {
      const Profile read = read_text(written(selection, format));
      EXPECT_EQ(self_amounts({read, {.metric = metric}}), bytes) << metric << ' ' << format;
    }
    for (const auto& [name, amount] : bytes) {
      EXPECT_THAT(written(selection, "folded"),
                  ::testing::HasSubstr("main;" + name + ' ' + std::to_string(amount) + '\n'));
      EXPECT_THAT(written(selection, "svg"), ::testing::HasSubstr("<title>" + name + " ("));
    }
  }
}

TEST_F(MemoryFormats, FormatsOfTimeDrawAByteAsAMillisecond) {
  for (auto [metric, bytes] : true_heap()) {
    for (auto& [name, amount] : bytes) amount *= 1'000'000;
    for (const char* format : {"cpuprofile", "perfetto"}) {
      EXPECT_EQ(self_amounts(read_text(written({profile, {.metric = metric}}, format))), bytes)
          << metric << ' ' << format;
    }
  }
}

TEST_F(MemoryFormats, AWindowIsWrittenWithItsOwnPeak) {
  const Profile late = read_text(written({profile, {.from = 650us}}));
  EXPECT_EQ(self_amounts({late, {.metric = "peak_space"}}),
            (SelfBytes{{"old", 500}, {"leak", 1000}, {"churn", 2000}}));
  EXPECT_EQ(self_amounts({late, {.metric = "alloc_space"}}), (SelfBytes{{"churn", 2000}}));
}

TEST_F(MemoryFormats, AHeapprofileNeedsNoMetric) {
  EXPECT_EQ(self_amounts(read_text(written(profile, "heapprofile"))),
            true_heap().at("inuse_space"));

  ProfileBuilder faults;
  const ThreadIndex thread = faults.thread(faults.process(1), 1, Pacing::stated);
  faults.add_sample(thread, {at_us(0), stack_of(faults, "main"), 1ms});
  faults.metric({"inuse_space", Unit::bytes});
  faults.add_sample(thread, faults.metric({"resident_growth", Unit::bytes}),
                    {.stack = stack_of(faults, "touch"), .value = 4096});
  const Profile read = read_text(written(std::move(faults).finish(), "heapprofile"));
  EXPECT_EQ(self_amounts({read, {.metric = "resident_growth"}}), (SelfBytes{{"touch", 4096}}));
}

TEST_F(MemoryFormats, TheJournalJoinsAReleaseToAnAllocationInAnEarlierPiece) {
  std::string journal(kJournalHeader);
  for (const Batch& batch : batches_of_heap())
    journal += journal_piece(0, profile_of_batches({&batch, 1}));
  expect_true_heap(read_text(journal));
}

TEST_F(MemoryFormats, TheLiveHeapIsACounterThatIsNotReadBack) {
  const auto values = [&](const char* format, const char* name, const char* pointer) {
    const auto trace = nlohmann::json::parse(written(profile, format));
    std::vector<std::int64_t> found;
    for (const auto& event : trace["traceEvents"]) {
      if (event["name"] == name) found.push_back(event[nlohmann::json::json_pointer(pointer)]);
    }
    return found;
  };
  const std::vector<std::int64_t> heap = {500, 1500, 3500, 1500, 9500, 1500, 3500, 1500, 1500};
  EXPECT_EQ(values("perfetto", "live heap", "/args/bytes"), heap);
  EXPECT_EQ(values("devtools", "live heap", "/args/bytes"), heap);
  EXPECT_EQ(values("devtools", "UpdateCounters", "/args/data/jsHeapSizeUsed"), heap);
  EXPECT_THAT(read_text(written(profile)).counters, ::testing::IsEmpty());
}

TEST(HeapCounter, IsDownsampledAndKeepsItsPeak) {
  ProfileBuilder builder;
  const ThreadIndex thread = builder.thread(builder.process(1), 1, Pacing::stated);
  for (std::int64_t i = 0; i < 5000; ++i) {
    builder.add_block(thread, {.allocated = at_us(2 * i),
                               .released = at_us(2 * i + 1),
                               .stack = stack_of(builder, "main"),
                               .bytes = i == 1234 ? 99 : 1});
  }
  const Profile profile = std::move(builder).finish();
  const std::vector<Counter::Reading> readings = heap_counters(profile).at(0).readings;
  EXPECT_LE(readings.size(), kMaxHeapReadings);
  EXPECT_THAT(readings, ::testing::Contains(Counter::Reading{at_us(2468), 99}));
  EXPECT_EQ(readings.back().value, 0);
}

TEST(MemoryDiff, TakesTheSamplingErrorFromTheBlocks) {
  constexpr std::uint64_t kInterval = 512 << 10;
  const auto run = [&](std::uint64_t buffer, int small_samples) {
    ProfileBuilder builder;
    builder.metric({"alloc_space", Unit::bytes});
    const auto add = [&](std::string_view name, std::uint64_t size) {
      Block block = sampled_block(at_us(0), size, kInterval);
      block.stack = stack_of(builder, name);
      builder.add_block(builder.thread(builder.process(1), 1, Pacing::stated), block);
    };
    add("buffer", buffer);
    for (int i = 0; i < small_samples; ++i) add("small", 16);
    return std::move(builder).finish();
  };
  const Diff diff = make_diff(run(100 << 20, 100), run(120 << 20, 110));
  ASSERT_EQ(diff.functions.size(), 2);
  EXPECT_EQ(diff.functions[0].function.name, "buffer");
  EXPECT_EQ(diff.functions[0].self.growth(), 20 << 20);
  EXPECT_FALSE(diff.functions[0].within_noise);
  EXPECT_TRUE(diff.functions[1].within_noise);
}

}  // namespace
}  // namespace stackwire::testing
