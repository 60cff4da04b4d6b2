#pragma once

#include <memory>
#include <span>

#include "profile/model/builder.h"

namespace stackwire {

/// What a source delivered in one call.
using SharedBatch = std::shared_ptr<const Batch>;

inline constexpr TimeRange kAllTime{Timestamp(-kMaxTime), Timestamp(kMaxTime)};

/// Copies a batch's memory metrics, and its blocks as `window` clips them. Those that were
/// allocated after `last_allocation` are left out, and so are their releases.
void copy_blocks(ProfileBuilder& builder, const Batch& batch, TimeRange window,
                 Timestamp last_allocation = kAllTime.end);

/// The blocks and the resident growth that these batches have in `window`. Each release is joined
/// to its allocation.
Batch joined_memory(std::span<const SharedBatch> batches, TimeRange window);

/// A batch that releases, as leaked, all that is still held after these batches.
SharedBatch end_of_heap(std::span<const SharedBatch> batches, Timestamp time);

/// What must outlast the batches that a source has delivered: the blocks that are still held, and
/// the totals of the rest. Its size follows the held blocks and the distinct stacks, not the time.
/// A copy is cheap, as all its batches are shared.
class HeapSummary {
 public:
  /// Batches must come in the source's order. This is quick, and leaves the work to `fold`.
  void add(SharedBatch batch);

  /// Whether so much has been added that folding it costs little for each batch.
  [[nodiscard]] bool is_worth_folding() const;
  void fold();

  /// Batches that give the held blocks to `joined_memory`. With `with_totals`, they also give all
  /// that was ever allocated or made resident, without its true times.
  [[nodiscard]] std::vector<SharedBatch> batches(bool with_totals) const;
  [[nodiscard]] std::size_t bytes() const { return folded_bytes_ + unfolded_bytes_; }

 private:
  SharedBatch held_ = std::make_shared<const Batch>();
  SharedBatch totals_ = held_;
  std::vector<SharedBatch> unfolded_;
  std::size_t folded_bytes_ = 0;
  std::size_t unfolded_bytes_ = 0;
};

}  // namespace stackwire
