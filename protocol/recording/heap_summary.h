#pragma once

#include <memory>
#include <span>

#include "profile/model/builder.h"

namespace stackwire {

/// What a source delivered in one call.
using SharedBatch = std::shared_ptr<const Batch>;

inline constexpr TimeRange kAllTime{Timestamp(-kMaxTime), Timestamp(kMaxTime)};

/// Copies a batch's memory metrics, and its blocks clipped to `window`. Blocks allocated after
/// `last_allocation` are skipped, and so are their releases.
void copy_blocks(ProfileBuilder& builder, const Batch& batch, TimeRange window,
                 Timestamp last_allocation = kAllTime.end);

/// The blocks and the resident growth that these batches have in `window`. Each release is joined
/// to its allocation.
Batch joined_memory(std::span<const SharedBatch> batches, TimeRange window);

/// A batch that marks every block still live after `batches` as leaked.
SharedBatch end_of_heap(std::span<const SharedBatch> batches, Timestamp time);

/// A summary of a source's old batches: the blocks that are still live, and totals for the others.
/// Its size depends on the live blocks and distinct stacks, not on elapsed time. Copies are cheap,
/// because they share their batches.
class HeapSummary {
 public:
  /// Batches must come in the source's order. This is quick, and leaves the work to `fold`.
  void add(SharedBatch batch);

  /// Whether enough batches have been added to amortize the cost of `fold`.
  [[nodiscard]] bool is_worth_folding() const;
  void fold();

  /// Batches from which `joined_memory` gets the live blocks. With `with_totals`, they also have
  /// all past allocations and resident growth, but not with their real times.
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
