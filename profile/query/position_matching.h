#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

namespace stackwire {

struct SourcePosition {
  std::int64_t line = 0;
  std::int64_t column = 0;

  auto operator<=>(const SourcePosition&) const = default;
};

/// How far some lines of a file are known to have moved between two builds, by their old number.
using LineShifts = std::map<std::int64_t, std::int64_t>;

/// Pairs the functions that have the same name in the old and the new version of a file, and
/// returns their indexes. The lists must be sorted, and the pairs keep that order. A profile has
/// only the functions that it sampled, so some may stay unpaired. Anonymous functions are paired
/// only if they are close.
std::vector<std::pair<std::size_t, std::size_t>> pair_by_position(
    std::span<const SourcePosition> before, std::span<const SourcePosition> after,
    const LineShifts& shifts, bool have_a_name);

}  // namespace stackwire
