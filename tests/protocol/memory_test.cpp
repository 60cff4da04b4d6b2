#include <gmock/gmock.h>

#include "profile/base/error.h"
#include "profile/capture/live_blocks.h"
#include "profile/formats/pprof/go_heap.h"
#include "profile/query/totals.h"
#include "protocol/connection.h"
#include "protocol/recording/recording.h"
#include "protocol/session/message.h"
#include "tests/support/deferred_work.h"
#include "tests/support/profiles.h"

namespace stackwire::testing {
namespace {

using namespace std::chrono_literals;
LiveBlocks blocks_of_all_metrics() {
  return {{kAllocSpaceMetric, kInuseSpaceMetric, kPeakSpaceMetric}, Pacing::stated};
}

/// A program whose every allocation is sampled. Without `has_blocks`, each is a page fault instead.
class AllocatingSource : public Source {
 public:
  SourceInfo info() const override { return {"allocating", "", "test"}; }
  bool ended() const override { return false; }
  bool has_growth_on_request() const override { return !has_blocks; }
  std::int64_t resident_bytes() const override { return 1'000'000; }
  void start(const SamplingRequest& request) override {
    if (refuses) throw Error("no permission");
    samples_growth = request.asks_for(kResidentGrowthMetric);
  }
  void flush(ProfileBuilder& batch) override {
    const std::scoped_lock lock(mutex_);
    const ThreadIndex thread = batch.thread(batch.process(1), 1, Pacing::stated);
    for (const auto& [time, id, stack, bytes] : std::exchange(calls_, {})) {
      batch.add_sample(thread, {time, stack_of(batch, "work"), 1ns});
      if (bytes == 0) {
        blocks_.release(1, id, time);
      } else if (has_blocks) {
        blocks_.allocate(1, 1, id,
                         {.allocated = time, .stack = stack_of(batch, stack), .bytes = bytes});
      } else if (samples_growth) {
        batch.add_sample(thread, batch.metric({std::string(kResidentGrowthMetric), Unit::bytes}),
                         {.time = time, .stack = stack_of(batch, stack), .value = bytes});
      }
    }
    if (has_blocks) blocks_.close_batch(batch);
  }
  void stop(ProfileBuilder& batch) override { flush(batch); }

  void allocate(std::uint64_t id, std::string stack, std::int64_t bytes) {
    const std::scoped_lock lock(mutex_);
    calls_.emplace_back(monotonic_now(), id, std::move(stack), bytes);
  }
  void free(std::uint64_t id) { allocate(id, "", 0); }

  std::atomic<bool> has_blocks = true;
  std::atomic<bool> refuses = false;
  std::atomic<bool> samples_growth = false;

 private:
  std::mutex mutex_;
  std::vector<std::tuple<Timestamp, std::uint64_t, std::string, std::int64_t>> calls_;
  LiveBlocks blocks_ = blocks_of_all_metrics();
};

class ServedMemory : public ::testing::Test {
 protected:
  ServedMemory() {
    auto owned = std::make_unique<AllocatingSource>();
    source = owned.get();
    service.targets.add(live_target(std::move(owned)));
    connection.emplace(service, &service.targets.front());
  }

  void run_all_the_time(Duration kept = {}) {
    service.targets.keep(kept, 1ms);
    deliver();
  }
  Recording record() const { return {service, service.targets.front(), 1ms}; }
  /// Has the source hand over what it has.
  void deliver() const { record().finish(); }

  std::shared_ptr<const Profile> totals() const {
    const auto recording =
        Recording::request_start(service, service.targets.front(), 1ms, Purpose::memory_totals);
    recording->started().block();
    recording->begin();
    return std::move(*recording).finish();
  }

  cdp::Json reply_to(const char* method, const cdp::Json& params = cdp::Json::object()) {
    const cdp::Json request = {{"id", 1}, {"method", method}, {"params", params}};
    if (const auto work = connection->receive(request.dump())) block_and_run(*work);
    return cdp::Json::parse(connection->next_message().value());
  }
  TotalsByStack rows_of(const char* method) {
    const Profile profile = read_text(reply_to(method).at("result").at("profile").dump());
    return totals_by_stack(profile, profile.metrics.front().name);
  }

  void serve_file(Profile profile) {
    connection.emplace(service, &service.targets.add(file_target("file", std::move(profile))));
  }

  AllocatingSource* source;
  Service service;
  std::optional<cdp::Connection> connection;
};

TEST_F(ServedMemory, ARecordingKnowsTheBlocksThatAreHeldFromBeforeIt) {
  run_all_the_time();
  source->allocate(1, "main;cache", 100);
  source->allocate(2, "main;buffer", 20);
  source->allocate(3, "main;gone", 4000);
  deliver();
  source->free(3);
  deliver();
  Recording recording = record();
  source->allocate(4, "main;leak", 3);
  source->free(2);
  const auto profile = std::move(recording).finish();
  EXPECT_EQ(totals_by_stack(*profile, kPeakSpaceMetric),
            (TotalsByStack{{"main;cache", 100}, {"main;buffer", 20}, {"main;leak", 3}}));
  EXPECT_EQ(totals_by_stack(*profile, kAllocSpaceMetric), (TotalsByStack{{"main;leak", 3}}));
  EXPECT_EQ(totals_by_stack(*profile, kInuseSpaceMetric), (TotalsByStack{{"main;leak", 3}}));
  EXPECT_EQ(total_of(*profile, profile->default_metric()), 2);
}

TEST_F(ServedMemory, AFullRecordingStillTakesBlocksAndTheirReleases) {
  service.max_rows = 1;
  Recording recording = record();
  source->allocate(1, "freed", 100);
  deliver();
  source->free(1);
  source->allocate(2, "late", 5);
  const auto profile = std::move(recording).finish();
  EXPECT_EQ(totals_by_stack(*profile, kInuseSpaceMetric), (TotalsByStack{{"late", 5}}));
  EXPECT_EQ(totals_by_stack(*profile, kAllocSpaceMetric),
            (TotalsByStack{{"freed", 100}, {"late", 5}}));
  EXPECT_EQ(profile->losses, Losses({{"recording_full", 2}}));
}

TEST_F(ServedMemory, ARestartEndsTheHeapOfTheEarlierProgram) {
  run_all_the_time();
  source->allocate(1, "old", 100);
  deliver();
  service.targets.front().live->restart();
  deliver();
  source->allocate(2, "new", 5);
  EXPECT_EQ(totals_by_stack(*record().finish(), kPeakSpaceMetric), (TotalsByStack{{"new", 5}}));
  EXPECT_EQ(service.targets.front().live->held_bytes(), 5);
}

TEST_F(ServedMemory, GoHeapProfileHasTheTotalsOrTheChangeInAWindow) {
  run_all_the_time();
  source->allocate(1, "cache", 100);
  source->allocate(2, "churn", 7);
  source->allocate(3, "shrinks", 50);
  source->free(2);
  deliver();
  const Timestamp from = monotonic_now();
  source->free(1);
  source->allocate(1, "cache", 100);
  source->free(3);
  source->allocate(4, "leak", 3);
  const auto recorded = totals();
  const auto scraped = [&](const pprof::HeapQuestion& question) {
    return read_text(written(pprof::go_heap_profile(*recorded, question, {}).value(), "pprof"));
  };

  const Profile whole = scraped({});
  EXPECT_EQ(whole[whole.default_metric()].name, kInuseSpaceMetric);
  EXPECT_EQ(totals_by_stack(whole, kInuseSpaceMetric),
            (TotalsByStack{{"cache", 100}, {"leak", 3}}));
  EXPECT_EQ(totals_by_stack(whole, kAllocSpaceMetric),
            (TotalsByStack{{"cache", 200}, {"churn", 7}, {"shrinks", 50}, {"leak", 3}}));

  const Profile change = scraped({kAllocSpaceMetric, TimeRange{from, from + 1s}});
  EXPECT_EQ(change[change.default_metric()].name, kAllocSpaceMetric);
  EXPECT_EQ(totals_by_stack(change, kInuseSpaceMetric),
            (TotalsByStack{{"shrinks", -50}, {"leak", 3}}));
  EXPECT_EQ(totals_by_stack(change, kAllocSpaceMetric),
            (TotalsByStack{{"cache", 100}, {"leak", 3}}));
}

TEST_F(ServedMemory, AllocationSamplingGivesTheLiveBytesFromBeforeAndSinceStart) {
  run_all_the_time(1min);
  source->allocate(1, "main;cache", 100);
  reply_to("HeapProfiler.startSampling", {{"samplingInterval", 16384}});
  source->allocate(2, "main;leak", 3);
  source->allocate(3, "main;churn", 40);
  EXPECT_EQ(rows_of("HeapProfiler.getSamplingProfile").at("(since Start);main;churn"), 40);
  source->free(3);
  EXPECT_EQ(rows_of("HeapProfiler.stopSampling"),
            (TotalsByStack{{"(before Start);main;cache", 100}, {"(since Start);main;leak", 3}}));
  EXPECT_EQ(reply_to("Runtime.getHeapUsage")["result"],
            cdp::Json({{"usedSize", 103}, {"totalSize", 1'000'000}}));
  EXPECT_EQ(reply_to("HeapProfiler.stopSampling")["error"]["code"], -32000);
}

TEST_F(ServedMemory, AllocationSamplingCanIncludeWhatWasFreed) {
  run_all_the_time();
  source->allocate(1, "cache", 100);
  reply_to("HeapProfiler.startSampling", {{"includeObjectsCollectedByMajorGC", true}});
  source->allocate(2, "churn", 40);
  source->free(2);
  EXPECT_EQ(rows_of("HeapProfiler.stopSampling"), (TotalsByStack{{"churn", 40}}));
}

TEST_F(ServedMemory, WithoutBlocksARunningSourceAddsResidentGrowthForAsLongAsItIsWanted) {
  source->has_blocks = false;
  run_all_the_time(1min);
  source->allocate(1, "before", 1);
  reply_to("HeapProfiler.startSampling");
  source->allocate(2, "touch", 4096);
  EXPECT_EQ(rows_of("HeapProfiler.stopSampling"),
            (TotalsByStack{{"(resident growth: allocations were not sampled);touch", 4096}}));
  EXPECT_FALSE(source->samples_growth);
  EXPECT_EQ(totals_by_stack(*record().finish(), kCpuMetric), (TotalsByStack{{"work", 2}}));
}

TEST_F(ServedMemory, ASourceThatDoesNotStartIsTheOneRowOfTheProfile) {
  source->refuses = true;
  EXPECT_EQ(reply_to("HeapProfiler.startSampling")["error"]["message"], "no permission");
  EXPECT_EQ(rows_of("HeapProfiler.stopSampling"), (TotalsByStack{{"no permission", 1}}));
}

TEST_F(ServedMemory, AllocationSamplingOfAFileGivesItsMemory) {
  Recording recording = record();
  source->allocate(1, "leak", 3);
  source->allocate(2, "churn", 40);
  source->free(2);
  serve_file(*std::move(recording).finish());
  reply_to("HeapProfiler.startSampling");
  EXPECT_EQ(rows_of("HeapProfiler.stopSampling"), (TotalsByStack{{"leak", 3}}));
  reply_to("HeapProfiler.startSampling", {{"includeObjectsCollectedByMinorGC", true}});
  EXPECT_EQ(rows_of("HeapProfiler.stopSampling"), (TotalsByStack{{"leak", 3}, {"churn", 40}}));

  serve_file(profile_of({{0, "main"}}));
  reply_to("HeapProfiler.startSampling");
  EXPECT_THAT(rows_of("HeapProfiler.stopSampling").begin()->first,
              ::testing::HasSubstr("has no memory"));
}

TEST(HeapSummary, DoesNotGrowWhileTheLiveHeapIsConstant) {
  LiveBlocks blocks = blocks_of_all_metrics();
  HeapSummary summary;
  // Each round is a process of its own, whose blocks are released in the next batch.
  const auto run = [&](std::int64_t first, std::int64_t end) {
    for (std::int64_t round = first; round < end; ++round) {
      ProfileBuilder batch(Clock::monotonic);
      batch.set_name(batch.process(round), "worker");
      batch.thread(batch.process(round), round, Pacing::stated);
      blocks.end_process(round - 1, at_us(round));
      for (std::uint64_t id = 0; id < 10; ++id) {
        blocks.allocate(round, round, id,
                        {.allocated = at_us(round), .stack = stack_of(batch, "work"), .bytes = 2});
      }
      blocks.close_batch(batch);
      summary.add(std::make_shared<const Batch>(std::move(batch).take_batch()));
      if (summary.is_worth_folding()) summary.fold();
    }
    summary.fold();
    return summary.bytes();
  };
  const std::size_t early = run(1, 11);
  EXPECT_EQ(run(11, 1001), early);

  for (const bool with_totals : {false, true}) {
    ProfileBuilder builder;
    copy_blocks(builder, joined_memory(summary.batches(with_totals), kAllTime), kAllTime);
    builder.cover({at_us(0), at_us(2000)});
    const Profile profile = std::move(builder).finish();
    EXPECT_EQ(totals_by_stack(profile, kInuseSpaceMetric), (TotalsByStack{{"work", 20}}));
    EXPECT_EQ(totals_by_stack(profile, kAllocSpaceMetric).at("work"), with_totals ? 20'000 : 20);
  }
}

}  // namespace
}  // namespace stackwire::testing
