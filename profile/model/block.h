#pragma once

#include <string_view>
#include <tuple>

#include "profile/model/samples.h"

namespace stackwire {

/// The bytes that were allocated in a selection.
inline constexpr std::string_view kAllocSpaceMetric = "alloc_space";
/// The bytes that were allocated in a selection, and not freed by its end.
inline constexpr std::string_view kInuseSpaceMetric = "inuse_space";
/// The bytes that were held when the heap was at its largest in a selection.
inline constexpr std::string_view kPeakSpaceMetric = "peak_space";
/// The anonymous memory that the program had mapped itself, when that was at its largest.
inline constexpr std::string_view kMappedSpaceMetric = "mapped_space";
/// The bytes that page faults made resident. This metric has ordinary samples, and no blocks.
inline constexpr std::string_view kResidentGrowthMetric = "resident_growth";

/// Whether this metric is computed from a thread's blocks, if it has any.
constexpr bool is_block_metric(std::string_view name) {
  return name == kAllocSpaceMetric || name == kInuseSpaceMetric || name == kPeakSpaceMetric ||
         name == kMappedSpaceMetric;
}

/// The key of the label that has an object's class.
inline constexpr std::string_view kClassKey = "class";

enum class BlockKind : std::uint8_t { heap, mapping };

/// The `released` time of a block that is still held.
inline constexpr Timestamp kStillHeld{kMaxTime};

/// Sampled allocations that have the same stack and the same lifetime. Every memory metric is a sum
/// of blocks.
///
/// A live source reports a block in one batch and its release in a later one. The release consists
/// of the first block's `cancellation` and a new block with the complete lifetime.
struct Block {
  /// This is before the profile's start for memory that was already held then.
  Timestamp allocated;
  Timestamp released = kStillHeld;
  StackId stack = StackId::idle;
  LabelSetId labels = LabelSetId::none;
  BlockKind kind = BlockKind::heap;
  /// The program never freed it: it was released because its process exited or called exec.
  bool is_leaked = false;
  /// An unbiased estimate of the bytes that the samples stand for.
  std::int64_t bytes = 0;
  std::int64_t samples = 1;
  /// The variance of `bytes`, in KiB squared.
  std::int64_t variance = 0;

  [[nodiscard]] bool is_held_at(Timestamp time) const {
    return allocated <= time && time < released;
  }
  /// The block that cancels an earlier report of this one as still held.
  [[nodiscard]] Block cancellation() const {
    return {allocated, kStillHeld, stack, labels, kind, false, -bytes, -samples, -variance};
  }
  /// Blocks with equal keys are added up.
  [[nodiscard]] auto key() const {
    return std::tuple(allocated, released, stack, labels, kind, is_leaked);
  }
  bool operator==(const Block&) const = default;
};

/// A block for one allocation of `size` bytes, taken by a sampler that picks a byte at random every
/// `mean_interval` bytes.
Block sampled_block(Timestamp time, std::uint64_t size, std::uint64_t mean_interval);

/// The block as it would appear in a recording of only `window`, or nothing if its lifetime lies
/// outside.
std::optional<Block> clip(Block block, TimeRange window);

}  // namespace stackwire
