#include <gtest/gtest.h>

#include <random>

#include "profile/capture/live_blocks.h"
#include "profile/formats/journal/journal.h"
#include "profile/model/copy.h"
#include "profile/query/memory_summary.h"
#include "tests/support/profiles.h"

namespace stackwire::testing {
namespace {

/// Plays a live source, whose batches go into one recording and one journal.
class HeapRecording {
 public:
  void allocate(int pid, std::uint64_t id, std::int64_t us, std::string_view stack,
                std::int64_t bytes, BlockKind kind = BlockKind::heap) {
    blocks.allocate(
        pid, pid, id,
        {.allocated = at_us(us), .stack = stack_of(batch_, stack), .kind = kind, .bytes = bytes});
  }
  void close_batch(std::int64_t us) {
    blocks.close_batch(batch_);
    batch_.cover({at_us(0), at_us(us)});
    copy_into(recording_, batch_.draft());
    journal += journal_piece(0, std::exchange(batch_, ProfileBuilder(Clock::monotonic)).finish());
  }
  Profile finish() { return std::move(recording_).finish(); }

  LiveBlocks blocks{{kAllocSpaceMetric, kInuseSpaceMetric, kPeakSpaceMetric}, Pacing::stated};
  std::string journal{kJournalHeader};

 private:
  ProfileBuilder batch_{Clock::monotonic};
  ProfileBuilder recording_{Clock::monotonic};
};

TEST(Memory, ABlockThatIsFreedInALaterBatchIsNoLeakInARecordingATraceOrAJournal) {
  HeapRecording heap;
  heap.allocate(1, 0x10, 100, "main;cache", 5);
  heap.allocate(1, 0x20, 200, "main;spike", 70);
  heap.close_batch(250);
  heap.blocks.release(1, 0x20, at_us(300));
  heap.allocate(1, 0x20, 400, "main;churn", 9);
  heap.blocks.release(1, 0x20, at_us(410));
  heap.allocate(1, 0x30, 450, "main;cache", 6);
  heap.close_batch(500);
  const Profile recorded = heap.finish();
  for (const Profile& profile : {recorded, read_text(written(recorded)), read_text(heap.journal)}) {
    EXPECT_EQ(totals_by_stack(profile, kAllocSpaceMetric),
              (TotalsByStack{{"main;cache", 11}, {"main;churn", 9}, {"main;spike", 70}}));
    EXPECT_EQ(totals_by_stack(profile, kPeakSpaceMetric),
              (TotalsByStack{{"main;cache", 5}, {"main;spike", 70}}));
    EXPECT_EQ(totals_by_stack(profile, kInuseSpaceMetric), (TotalsByStack{{"main;cache", 11}}));
  }

  using std::chrono::microseconds;
  const Filter early{.from = microseconds(150), .to = microseconds(260)};
  EXPECT_EQ(totals_by_stack(recorded, kInuseSpaceMetric, early),
            (TotalsByStack{{"main;spike", 70}}));
  EXPECT_EQ(totals_by_stack(recorded, kPeakSpaceMetric, {.from = microseconds(350)}),
            (TotalsByStack{{"main;cache", 5}, {"main;churn", 9}}));
}

TEST(Memory, WhatAProcessLeaksIsNotPartOfALaterPeak) {
  HeapRecording heap;
  heap.allocate(1, 0x10, 100, "first", 50);
  heap.blocks.end_process(1, at_us(200));
  heap.allocate(2, 0x10, 300, "second", 60);
  heap.close_batch(400);
  const Profile profile = heap.finish();
  EXPECT_EQ(totals_by_stack(profile, kPeakSpaceMetric), (TotalsByStack{{"second", 60}}));
  EXPECT_EQ(totals_by_stack(profile, kInuseSpaceMetric),
            (TotalsByStack{{"first", 50}, {"second", 60}}));
}

TEST(Memory, AMappingCanBeUnmappedInPartAndIsNoPartOfTheHeap) {
  HeapRecording heap;
  heap.allocate(1, 1000, 100, "arena", 900, BlockKind::mapping);
  heap.close_batch(150);
  heap.blocks.unmap(1, 1300, 1500, at_us(200));
  heap.close_batch(400);
  const Profile profile = heap.finish();
  EXPECT_EQ(totals_by_stack(profile, kMappedSpaceMetric), (TotalsByStack{{"arena", 900}}));
  EXPECT_EQ(totals_by_stack(profile, kMappedSpaceMetric, {.from = std::chrono::microseconds(300)}),
            (TotalsByStack{{"arena", 700}}));
  EXPECT_EQ(totals_by_stack(profile, kAllocSpaceMetric), TotalsByStack());
}

TEST(Memory, CoarseningKeepsTheTotalsAndThePeak) {
  std::minstd_rand random(7);
  ProfileBuilder builder;
  for (const std::string_view name : {kAllocSpaceMetric, kInuseSpaceMetric, kPeakSpaceMetric})
    builder.metric({std::string(name), Unit::bytes});
  const ThreadIndex thread = builder.thread(builder.process(1), 1, Pacing::stated);
  for (std::int64_t i = 0; i < 5000; ++i) {
    const std::int64_t life = 1 + static_cast<std::int64_t>(random() % 5000);
    builder.add_block(thread, {.allocated = at_us(100 * i),
                               .released = i % 1000 == 0 ? kStillHeld : at_us(100 * i + life),
                               .stack = stack_of(builder, i % 3 == 0 ? "a" : "b"),
                               .bytes = 1 + static_cast<std::int64_t>(random() % 1000)});
  }
  const Profile exact = std::move(builder).finish();
  Profile coarse = exact;
  coarsen_blocks(coarse, 300);
  EXPECT_LE(coarse.threads[0].blocks.size(), 305U);
  for (const std::string_view name : {kAllocSpaceMetric, kInuseSpaceMetric, kPeakSpaceMetric})
    EXPECT_EQ(totals_by_stack(coarse, name), totals_by_stack(exact, name)) << name;
}

TEST(Memory, TheNumberOfBlocksInALongRecordingIsBounded) {
  constexpr std::int64_t kAllocations = 1'500'000;
  ProfileBuilder builder;
  const ThreadIndex thread = builder.thread(builder.process(1), 1, Pacing::stated);
  std::vector<StackId> stacks(200);
  for (std::size_t i = 0; i < stacks.size(); ++i) stacks[i] = stack_of(builder, std::to_string(i));
  const std::vector<Block>& blocks = builder.draft()[thread].blocks;
  std::size_t most_rows = 0;
  for (std::int64_t i = 0; i < kAllocations; ++i) {
    builder.add_block(thread, {.allocated = at_us(500 * i),
                               .released = at_us(500 * i + i % 997 * 1000),
                               .stack = stacks[i % stacks.size()],
                               .bytes = 1});
    most_rows = std::max(most_rows, blocks.size());
  }
  EXPECT_LE(most_rows, 4 * kMaxReleasedBlocks);
  std::int64_t bytes = 0;
  for (const Block& block : blocks) bytes += block.bytes;
  EXPECT_EQ(bytes, kAllocations);
}

TEST(Memory, SampledBlocksHaveAnUnbiasedWeightAndVariance) {
  constexpr std::uint64_t kInterval = 1 << 19;
  for (const std::uint64_t size : {16U, 100'000U, 1U << 19, 8U << 20}) {
    const Block block = sampled_block({}, size, kInterval);
    const double chance = 1 - std::exp(-1.0 * size / kInterval);
    EXPECT_NEAR(chance * block.bytes, size, 1);
    const double variance = chance * (1 - chance) * block.bytes * block.bytes / (1 << 20);
    EXPECT_NEAR(chance * block.variance, variance, 1);
  }
}

TEST(Memory, TheSummaryLeavesOutResidentMemoryWhenAFilterHidesBlocks) {
  ProfileBuilder builder;
  builder.metric({std::string(kPeakSpaceMetric), Unit::bytes});
  const ProcessIndex process = builder.process(1);
  const ThreadIndex thread = builder.thread(process, 1, Pacing::stated);
  builder.add_block(thread, {.allocated = at_us(1), .stack = stack_of(builder, "a"), .bytes = 10});
  builder.add_block(thread, {.allocated = at_us(2), .stack = stack_of(builder, "b"), .bytes = 30});
  builder.add_counter({process, "resident memory", Unit::bytes, {{at_us(1), 20}, {at_us(3), 55}}});
  const Profile profile = std::move(builder).finish();
  const MemorySummary whole = summarize_memory(profile).value();
  EXPECT_EQ(whole.resident_peak, 55);
  EXPECT_EQ(whole.sites.at(0).function.name, "b");
  EXPECT_EQ(summarize_memory(Selection(profile, {.focus = "a"}))->resident_peak, std::nullopt);
}

}  // namespace
}  // namespace stackwire::testing
