#include "protocol/recording/history.h"

#include "profile/base/check.h"
#include "profile/model/builder.h"

namespace stackwire {
namespace {

constexpr DiagnosticKind kHistoryFull{"history_full",
                                      "The oldest part of the history did not fit in memory, and "
                                      "was dropped. Keep a shorter history."};

}  // namespace

void History::add(SharedBatch batch, Timestamp now) {
  const std::size_t bytes = batch->bytes();
  entries_.push_back({std::move(batch), now, bytes});
  bytes_ += bytes;
  while (!entries_.empty()) {
    const KeptBatch& oldest = entries_.front();
    if (oldest.received >= now - length_) {
      if (bytes_ <= max_bytes_) break;
      last_evicted_ = oldest.received;
    }
    STACKWIRE_ASSERT(oldest.bytes <= bytes_);
    bytes_ -= oldest.bytes;
    heap_.add(oldest.batch);
    entries_.pop_front();
  }
}

HeapSummary History::heap_before(Timestamp now) const {
  HeapSummary summary = heap_;
  for (const KeptBatch& entry : entries_) {
    if (entry.received < now - length_) summary.add(entry.batch);
  }
  return summary;
}

std::vector<SharedBatch> History::batches(Timestamp now) const {
  std::vector<SharedBatch> batches;
  if (last_evicted_ >= now - length_) {
    ProfileBuilder notice(Clock::monotonic);
    notice.lose(loss::kRecordingFull);
    notice.warn(kHistoryFull());
    batches.push_back(std::make_shared<const Batch>(std::move(notice).take_batch()));
  }
  for (const KeptBatch& entry : entries_) {
    if (entry.received >= now - length_) batches.push_back(entry.batch);
  }
  return batches;
}

}  // namespace stackwire
