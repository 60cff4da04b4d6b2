#include "server/capture/perf/growth_meter.h"

#include <cmath>
#include <utility>

#include "server/system/cpu_clock.h"
#include "server/system/procfs.h"

namespace stackwire::native {

void GrowthMeter::take_huge_faults(std::vector<HeldRecord>& records) {
  for (const auto& ring : events_.fault_rings()) {
    ring->copy();
    // These rings are meant to overflow in a burst of small pages, so their losses are dropped.
    for (HeldRecord& held : ring->copies().take()) {
      const auto* fault = std::get_if<SampleRecord>(&held.record.body);
      if (fault == nullptr || fault->origin != SampleOrigin::page_fault) continue;
      if (!repeats_.note(held.record) && is_of_huge_page(*fault))
        records.push_back(std::move(held));
    }
  }
}

void GrowthMeter::weigh(Record& fault) {
  auto& sample = std::get<SampleRecord>(fault.body);
  budget_.add_fault(is_of_huge_page(sample));
  if (is_shared_page(fault.tid, sample.block_address)) {
    sample.period = 0;
  } else if (!is_of_huge_page(sample)) {
    sample.period *= std::llround(kFaultPeriod * repeats_.share_of_first(fault));
  }
  processes_[fault.pid].account.add_fault(static_cast<std::int64_t>(sample.period));
}

void GrowthMeter::finish_turn(Timestamp now) {
  const bool is_affordable = budget_.update(now);
  if (events_.records_every_fault() ? !is_affordable : is_affordable && now >= next_resumption_) {
    // The kernel visits the event of each thread on each CPU, which can take long.
    const Duration start = own_cpu_time();
    events_.record_every_fault(is_affordable);
    next_resumption_ = now + 100 * (own_cpu_time() - start);
  }
  if (std::exchange(has_readings_, false)) {
    for (auto& [pid, metered] : processes_) {
      const std::optional<std::int64_t> reading = std::exchange(metered.reading, std::nullopt);
      const std::int64_t unseen = reading ? metered.account.add_reading(*reading) : 0;
      const auto process = tasks_.processes().find(pid);
      if (unseen == 0 || process == tasks_.processes().end()) continue;
      const std::set<int>& tids = process->second.tids;
      if (tids.empty()) continue;
      tasks_.emit({now, pid, tids.contains(pid) ? pid : *tids.begin(),
                   SampleRecord{.period = static_cast<std::uint64_t>(unseen),
                                .origin = SampleOrigin::page_fault}});
    }
  }
  if (now >= next_reading_ && !tasks_.is_before_exec()) read_processes(now);
}

void GrowthMeter::read_processes(Timestamp now) {
  const Duration start = own_cpu_time();
  std::erase_if(processes_,
                [&](const auto& entry) { return !tasks_.processes().contains(entry.first); });
  for (const auto& [pid, process] : tasks_.processes()) {
    if (!process.tids.empty())
      processes_[pid].reading = procfs::anonymous_bytes(*process.tids.begin());
  }
  has_readings_ = true;
  next_reading_ =
      now + std::clamp<Duration>(100 * (own_cpu_time() - start), std::chrono::milliseconds(20),
                                 std::chrono::seconds(1));
}

}  // namespace stackwire::native
