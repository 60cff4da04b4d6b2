#include "server/capture/heap/heap_ring.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <span>
#include <thread>

#include "agent/heap/address_set.h"
#include "agent/heap/ring_writer.h"
#include "server/capture/heap/sample_budget.h"

namespace stackwire::native {
namespace {

struct RingTally {
  void drain(HeapRing& ring) {
    const auto on_record = [&](const HeldRecord& held, std::optional<HeapRing::Waiter> waiter) {
      if (waiter) ring.release(*waiter);
      if (const auto* sample = std::get_if<SampleRecord>(&held.record.body)) {
        ++samples;
        largest_stack = std::max(largest_stack, sample->stack.size());
      }
      if (const auto* loss = std::get_if<LossRecord>(&held.record.body)) dropped += loss->count;
      releases += std::holds_alternative<ReleaseRecord>(held.record.body) ? 1 : 0;
    };
    ring.drain({on_record, [](int, bool) {}});
  }

  std::uint64_t samples = 0;
  std::uint64_t releases = 0;
  std::uint64_t dropped = 0;
  std::size_t largest_stack = 0;
};

/// Does what the preloaded sampler does for one block, from its allocation to its release.
void sample_and_free(heap::Ring& ring, heap::AddressSet& set, std::uintptr_t address, bool waits) {
  EXPECT_TRUE(set.insert(address));
  if (const std::size_t slot = heap::claim_slot(ring); slot < heap::Ring::kSamples) {
    heap::fill(ring.samples[slot].message, heap::MessageKind::allocation, address, 100);
    heap::publish_slot(ring, slot, waits);
  } else {
    ++ring.dropped_samples;
  }
  EXPECT_TRUE(set.may_contain(address) && set.erase(address) && !set.erase(address));
  heap::send(ring, heap::MessageKind::release, address);
}

TEST(HeapRing, EverySampleOfSeveralThreadsArrivesOnceOrIsCounted) {
  constexpr std::uintptr_t kThreads = 4;
  constexpr std::uintptr_t kBlocks = 2000;
  HeapRing ring;
  const auto set = std::make_unique<heap::AddressSet>();
  std::atomic<std::uintptr_t> running = kThreads;
  std::vector<std::jthread> threads;
  threads.reserve(kThreads);
  for (std::uintptr_t thread = 0; thread < kThreads; ++thread) {
    threads.emplace_back([&, thread] {
      for (std::uintptr_t i = 1; i <= kBlocks; ++i)
        sample_and_free(ring.shared(), *set, 16 * (i * kThreads + thread), i % 100 == 0);
      --running;
    });
  }
  RingTally tally;
  for (; running > 0; std::this_thread::yield()) tally.drain(ring);
  tally.drain(ring);
  EXPECT_EQ(tally.samples + tally.dropped, kThreads * kBlocks);
  EXPECT_EQ(tally.releases, kThreads * kBlocks);
}

TEST(HeapRing, WithoutAReaderOnlyOneThreadWaitsAndTheRestIsCounted) {
  HeapRing ring;
  const auto set = std::make_unique<heap::AddressSet>();
  for (std::uintptr_t i = 1; i <= 5000; ++i) {
    sample_and_free(ring.shared(), *set, 16 * i, true);
    ASSERT_TRUE(ring.shared().is_stalled);
  }
  RingTally tally;
  tally.drain(ring);
  EXPECT_EQ(tally.samples, heap::Ring::kSamples);
  EXPECT_EQ(tally.dropped, 5000 - heap::Ring::kSamples);
}

TEST(HeapRing, AWriterThatDiedHalfwayHoldsUpNoOther) {
  HeapRing ring;
  ring.shared().messages[ring.shared().next_message++].state = heap::kBeingWritten;
  heap::claim_slot(ring.shared());
  sample_and_free(ring.shared(), *std::make_unique<heap::AddressSet>(), 16, false);
  RingTally tally;
  tally.drain(ring);
  EXPECT_EQ(tally.samples, 1U);
  EXPECT_EQ(tally.releases, 1U);
}

TEST(HeapRing, RandomContentIsReadWithinItsBounds) {
  HeapRing ring;
  std::minstd_rand random(3);
  const std::span bytes(reinterpret_cast<std::uint32_t*>(&ring.shared()), sizeof(heap::Ring) / 4);
  std::ranges::generate(bytes, random);
  RingTally tally;
  tally.drain(ring);
  EXPECT_GT(tally.samples, 100U);
  EXPECT_LE(tally.largest_stack, sizeof ring.shared().samples[0].stack);
}

TEST(SampleBudget, AShortBurstIsSampledInFullAndALongOneAtALimitedRate) {
  using std::chrono::microseconds;
  SampleBudget budget;
  Timestamp now;
  std::uint8_t doublings = 0;
  int samples = 0;
  for (; now < Timestamp(std::chrono::seconds(60)); ++samples) {
    now += microseconds(20 << doublings);
    doublings = budget.spend(1, now);
    if (samples < 20'000) {
      ASSERT_EQ(doublings, 0);
    }
  }
  // Each change of the interval forfeits a little of the budget.
  EXPECT_LE(samples, 20'000 + 60 * 2000);
  EXPECT_GE(samples, 20'000 + 60 * 1500);
  EXPECT_EQ(budget.spend(0, now + std::chrono::seconds(5)), 0);
}

}  // namespace
}  // namespace stackwire::native
