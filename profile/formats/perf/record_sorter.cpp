#include "profile/formats/perf/record_sorter.h"

#include <algorithm>

#include "profile/formats/perf/prefetch.h"

namespace stackwire::perf {

void RecordSorter::add(native::Record&& record, const RecordStream::Entry& entry) {
  constexpr std::size_t kMaxHeldBytes = std::size_t{32} << 20;
  newest_ = std::max(newest_, record.time);
  const std::size_t bytes = sizeof(Held) + (entry.owner ? entry.bytes.size() : 0);
  const Timestamp time = record.time;
  held_.emplace_back(time, std::make_unique<Held>(std::move(record), entry.owner, bytes));
  held_bytes_ += bytes;
  if (held_bytes_ <= kMaxHeldBytes) return;
  // In a file with no rounds, or with huge ones, records are sorted only within this window.
  sort();
  release(held_[held_.size() / 2].first);
}

void RecordSorter::end_round() {
  sort();
  release(std::exchange(newest_before_, newest_));
}

void RecordSorter::finish() {
  sort();
  release(Timestamp::max());
}

void RecordSorter::sort() {
  std::ranges::stable_sort(held_, {}, [](const auto& held) { return held.first; });
}

void RecordSorter::release(Timestamp until) {
  auto next = held_.begin();
  for (; next != held_.end() && next->first <= until; ++next) {
    const std::ptrdiff_t following = held_.end() - next - 1;
    if (following >= 2) {
      if (const auto* sample = std::get_if<native::SampleRecord>(&next[2].second->record.body))
        prefetch_bytes(sample->registers);
    }
    emit_(next->second->record, following >= 1 ? &next[1].second->record : nullptr);
    held_bytes_ -= next->second->bytes;
  }
  held_.erase(held_.begin(), next);
}

}  // namespace stackwire::perf
