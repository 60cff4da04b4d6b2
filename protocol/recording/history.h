#pragma once

#include <deque>
#include <memory>

#include "protocol/recording/heap_summary.h"

namespace stackwire {

/// The longest past that can be kept.
inline constexpr Duration kMaxKeep = std::chrono::hours(1);
/// The past of one source is shortened to fit in about this much memory.
inline constexpr std::size_t kMaxKeptBytes = std::size_t{512} << 20;

/// The recent batches of a source that samples all the time. Batches share no frames or stacks, so
/// dropping an old one frees all that it brought, but for what `heap` keeps of its blocks.
class History {
 public:
  explicit History(Duration length, std::size_t max_bytes = kMaxKeptBytes)
      : length_(length), max_bytes_(max_bytes) {}

  void add(SharedBatch batch, Timestamp now);
  /// The batches of the kept time. If some were dropped for lack of memory, an extra batch comes
  /// first and reports that loss.
  [[nodiscard]] std::vector<SharedBatch> batches(Timestamp now) const;
  /// The summary of all batches before those.
  [[nodiscard]] HeapSummary heap_before(Timestamp now) const;
  /// The summary of the batches that were dropped. Its owner must fold it now and then.
  HeapSummary& heap() { return heap_; }
  [[nodiscard]] Duration length() const { return length_; }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  struct KeptBatch {
    SharedBatch batch;
    /// Nothing in the batch is later.
    Timestamp received;
    std::size_t bytes;
  };

  Duration length_;
  std::size_t max_bytes_;
  std::deque<KeptBatch> entries_;
  std::size_t bytes_ = 0;
  HeapSummary heap_;
  /// When the newest batch that was dropped for lack of memory had been received.
  Timestamp crowded_out_{-kMaxTime};
};

}  // namespace stackwire
