#include "server/capture/perf/page_faults.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "server/system/descriptor.h"

namespace stackwire::native {

bool is_of_huge_page(const SampleRecord& fault) {
  return fault.period > static_cast<std::uint64_t>(getpagesize());
}

bool RepeatedFaults::note(const Record& fault) {
  constexpr std::size_t kMostEntries = 16'384;
  if (last_.size() >= kMostEntries) last_.clear();
  if (counts_.size() >= kMostEntries) counts_.clear();
  const auto& sample = std::get<SampleRecord>(fault.body);
  const LastFault now{sample.block_address - sample.block_address % sample.period, sample.ip};
  const LastFault before = std::exchange(last_[{fault.tid, sample.event_id}], now);
  // One instruction faults twice on a page only if the page was freed in between.
  const bool is_repeat = before.page == now.page && before.ip != now.ip;
  Counts& counts = counts_[{fault.pid, sample.ip}];
  if (counts.all < UINT32_MAX) counts = {counts.all + 1, counts.first + (is_repeat ? 0 : 1)};
  return is_repeat;
}

double RepeatedFaults::share_of_first(const Record& fault) const {
  const auto found = counts_.find({fault.pid, std::get<SampleRecord>(fault.body).ip});
  return found == counts_.end() ? 1 : 1.0 * found->second.first / found->second.all;
}

// https://docs.kernel.org/admin-guide/mm/pagemap.html
bool is_shared_page(int pid, std::uint64_t address) {
  constexpr std::uint64_t kPresent = std::uint64_t{1} << 63;
  constexpr std::uint64_t kOfFile = std::uint64_t{1} << 61;
  constexpr std::uint64_t kExclusive = std::uint64_t{1} << 56;
  const Descriptor map(open(fmt::format("/proc/{}/pagemap", pid).c_str(), O_RDONLY | O_CLOEXEC));
  std::uint64_t entry = 0;
  const auto offset = static_cast<off_t>(address / getpagesize() * sizeof entry);
  if (!map || pread(map.get(), &entry, sizeof entry, offset) != sizeof entry) return false;
  return (entry & kPresent) != 0 && (entry & (kOfFile | kExclusive)) != kExclusive;
}

std::int64_t GrowthAccount::add_reading(std::int64_t bytes) {
  const auto error = static_cast<std::int64_t>(4 * kFaultPeriod * getpagesize());
  const std::int64_t sampled = std::exchange(sampled_, 0);
  const std::optional<std::int64_t> before = std::exchange(reading_, bytes);
  // Memory that was freed must not hide later growth, so only the latest samples can be ahead.
  lead_ = std::min(lead_ + sampled - (bytes - before.value_or(bytes)), sampled + error);
  return lead_ < -error ? -std::exchange(lead_, 0) : 0;
}

void FaultBudget::add_fault(bool is_huge) {
  // Clearing a huge page takes as long as hundreds of records.
  constexpr double kFaultsForHugePage = 100;
  if (is_on_) faults_left_ += is_huge ? kFaultsForHugePage : -static_cast<double>(kFaultPeriod);
}

bool FaultBudget::update(Timestamp now) {
  constexpr double kFaultsInASecond = 10'000;
  const std::chrono::duration<double> passed = now - std::exchange(updated_at_, now).value_or(now);
  faults_left_ = std::clamp(faults_left_ + kFaultsInASecond * passed.count(), -kMostFaultsAtOnce,
                            kMostFaultsAtOnce);
  return is_on_ = faults_left_ > 0;
}

}  // namespace stackwire::native
