#pragma once

#include <deque>
#include <memory>

#include "protocol/recording/heap_summary.h"

namespace stackwire {

/// The longest history that can be kept.
inline constexpr Duration kMaxKeep = std::chrono::hours(1);
/// The history of one source is shortened to fit in about this much memory.
inline constexpr std::size_t kMaxKeptBytes = std::size_t{512} << 20;

/// The recent batches of a continuously sampled source. Batches share no frames or stacks, so
/// dropping an old one frees all its memory, except for the blocks that `heap` keeps.
class History {
 public:
  explicit History(Duration length, std::size_t max_bytes = kMaxKeptBytes)
      : length_(length), max_bytes_(max_bytes) {}

  void add(SharedBatch batch, Timestamp now);
  /// The batches in the history. If some were dropped for lack of memory, an extra first batch
  /// reports that loss.
  [[nodiscard]] std::vector<SharedBatch> batches(Timestamp now) const;
  /// The summary of all batches older than those that `batches` returns.
  [[nodiscard]] HeapSummary heap_before(Timestamp now) const;
  /// The summary of the batches that were dropped. Its owner must fold it now and then.
  HeapSummary& heap() { return heap_; }
  [[nodiscard]] Duration length() const { return length_; }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  struct KeptBatch {
    SharedBatch batch;
    /// An upper bound for every time in the batch.
    Timestamp received;
    std::size_t bytes;
  };

  Duration length_;
  std::size_t max_bytes_;
  std::deque<KeptBatch> entries_;
  std::size_t bytes_ = 0;
  HeapSummary heap_;
  /// The arrival time of the newest batch that was dropped for lack of memory.
  Timestamp last_evicted_{-kMaxTime};
};

}  // namespace stackwire
