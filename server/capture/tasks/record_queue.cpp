#include "server/capture/tasks/record_queue.h"

#include <algorithm>
#include <utility>

#include "profile/base/error.h"
#include "profile/model/losses.h"

namespace stackwire::native {

HeldRecord::HeldRecord(Record borrowed) : record(std::move(borrowed)) {
  auto* sample = std::get_if<SampleRecord>(&record.body);
  if (sample == nullptr) return;
  sample->tail = {};
  bytes.reserve(sample->call_chain.size() + sample->registers.size() + sample->stack.size());
  for (std::string_view* part : {&sample->call_chain, &sample->registers, &sample->stack}) {
    const char* copy = bytes.data() + bytes.size();
    bytes.insert(bytes.end(), part->begin(), part->end());
    *part = {copy, part->size()};
  }
}

void sort_by_time(std::vector<HeldRecord>& records) {
  const auto time_of = [](const HeldRecord& held) { return held.record.time; };
  if (std::ranges::is_sorted(records, {}, time_of)) return;
  // A record is large, so each is moved only once.
  std::vector<std::pair<Timestamp, std::size_t>> order;
  order.reserve(records.size());
  for (const HeldRecord& held : records) order.emplace_back(time_of(held), order.size());
  std::ranges::sort(order);
  std::vector<HeldRecord> sorted;
  sorted.reserve(records.size());
  for (const auto& [time, place] : order) sorted.push_back(std::move(records[place]));
  records = std::move(sorted);
}

void RecordQueue::push(HeldRecord held) {
  const auto& body = held.record.body;
  const bool is_frequent =
      std::holds_alternative<SampleRecord>(body) || std::holds_alternative<SwitchRecord>(body) ||
      std::holds_alternative<CpuReading>(body) || std::holds_alternative<StopRecord>(body);
  const MutexLock lock(mutex_);
  if (is_frequent && bytes_ > max_bytes_) {
    ++dropped_;
    return;
  }
  bytes_ += sizeof held + held.bytes.size();
  records_.push_back(std::move(held));
}

void RecordQueue::note_failure() noexcept {
  const MutexLock lock(mutex_);
  failure_ = std::current_exception();
}

std::vector<HeldRecord> RecordQueue::take() {
  static constexpr DiagnosticKind kFailed{"sampler_failed", "Some samples are missing: {}"};
  const MutexLock lock(mutex_);
  if (dropped_ > 0)
    records_.emplace_back(Record{.body = LossRecord{loss::kSamplerBehind, dropped_}});
  dropped_ = 0;
  try {
    if (failure_) std::rethrow_exception(failure_);
  } catch (...) {
    records_.emplace_back(
        Record{.body = LossRecord{loss::kSourceFailed, 1, kFailed(current_failure())}});
    failure_ = nullptr;
  }
  bytes_ = 0;
  return std::exchange(records_, {});
}

}  // namespace stackwire::native
