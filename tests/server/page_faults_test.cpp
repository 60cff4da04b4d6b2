#include "server/capture/perf/page_faults.h"

#include <gmock/gmock.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/support/profiles.h"

namespace stackwire::testing {
namespace {

constexpr std::int64_t kMebibyte = 1 << 20;

native::Record fault_at(std::uint64_t ip, std::uint64_t address) {
  return {.pid = 1,
          .tid = 1,
          .body = native::SampleRecord{
              .period = 4096, .ip = native::ProcessAddress{ip}, .block_address = address}};
}

TEST(PageFaults, APageThatIsReadAndThenWrittenCountsOnce) {
  native::RepeatedFaults repeats;
  for (std::uint64_t page = 4096; page < 10 * 4096UL; page += 4096) {
    EXPECT_FALSE(repeats.note(fault_at(1, page)));
    EXPECT_TRUE(repeats.note(fault_at(2, page + 8)));
  }
  EXPECT_EQ(repeats.share_of_first(fault_at(1, 0)), 1);
  EXPECT_EQ(repeats.share_of_first(fault_at(2, 0)), 0);
  EXPECT_EQ(repeats.share_of_first(fault_at(3, 0)), 1);
}

TEST(PageFaults, APageThatIsFreedAndTouchedAgainCountsAgain) {
  native::RepeatedFaults repeats;
  repeats.note(fault_at(1, 4096));
  EXPECT_FALSE(repeats.note(fault_at(1, 4096)));
}

TEST(PageFaults, OnlyAPrivatePageIsGrowth) {
  const auto is_shared = [](const volatile void* address) {
    return native::is_shared_page(getpid(), reinterpret_cast<std::uint64_t>(address));
  };
  void* mapping = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  volatile char* page = static_cast<char*>(mapping);
  EXPECT_EQ(char{*page}, 0);
  EXPECT_TRUE(is_shared(page));
  *page = 1;
  EXPECT_FALSE(is_shared(page));
  munmap(mapping, 1);
  EXPECT_TRUE(is_shared(reinterpret_cast<const void*>(&fault_at)));
}

TEST(PageFaults, GrowthThatNoFaultShowsIsReportedOnce) {
  // The sampling error follows the size of a page.
  const std::int64_t large = 100 * kMebibyte * (getpagesize() / 4096);
  native::GrowthAccount account;
  EXPECT_EQ(account.add_reading(large), 0);
  account.add_fault(large - 4096);
  EXPECT_EQ(account.add_reading(2 * large), 0);
  EXPECT_EQ(account.add_reading(3 * large), large + 4096);
  EXPECT_EQ(account.add_reading(3 * large), 0);

  // Neither churn nor a large free hides the growth that follows.
  account.add_fault(10 * large);
  EXPECT_EQ(account.add_reading(3 * large), 0);
  EXPECT_EQ(account.add_reading(large), 0);
  EXPECT_GT(account.add_reading(2 * large), large * 97 / 100);
}

TEST(PageFaults, ABurstOfSmallPagesPausesTheRecordOfEveryFault) {
  native::FaultBudget budget;
  EXPECT_TRUE(budget.update(at_us(0)));
  for (int i = 0; i < 1000; ++i) budget.add_fault(true);
  EXPECT_TRUE(budget.update(at_us(1)));
  for (int i = 0; i < 1000; ++i) budget.add_fault(false);
  EXPECT_FALSE(budget.update(at_us(2)));
  EXPECT_FALSE(budget.update(at_us(200'000)));
  EXPECT_TRUE(budget.update(at_us(300'000)));
}

}  // namespace
}  // namespace stackwire::testing
