#include "profile/model/block.h"

#include <cmath>

namespace stackwire {

Block sampled_block(Timestamp time, std::uint64_t size, std::uint64_t mean_interval) {
  constexpr double kMostBytes = 0x1p48;
  const double bytes = std::clamp(static_cast<double>(size), 1.0, kMostBytes);
  const double interval = std::clamp(static_cast<double>(mean_interval), 1.0, 0x1p32);
  const double weight = bytes / -std::expm1(-bytes / interval);
  return {.allocated = time,
          .bytes = std::llround(weight),
          .variance = std::llround(weight * (weight - bytes) / (1024 * 1024))};
}

std::optional<Block> clip(Block block, TimeRange window) {
  if (block.allocated >= window.end || block.released < window.start) return std::nullopt;
  if (block.released >= window.end) {
    block.released = kStillHeld;
    block.is_leaked = false;
  }
  return block;
}

}  // namespace stackwire
