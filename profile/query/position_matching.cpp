#include "profile/query/position_matching.h"

#include <algorithm>
#include <cmath>

namespace stackwire {
namespace {

using IndexPairs = std::vector<std::pair<std::size_t, std::size_t>>;

/// How many lines `after` is from where the known shifts around `before` would put it.
double lines_off(SourcePosition before, SourcePosition after, const LineShifts& shifts) {
  constexpr double kLinesInAColumn = 0.01;
  const std::int64_t moved = after.line - before.line;
  std::int64_t distance = shifts.empty() ? std::abs(moved) : INT64_MAX;
  const auto next = shifts.upper_bound(before.line);
  if (next != shifts.end()) distance = std::abs(moved - next->second);
  if (next != shifts.begin())
    distance = std::min(distance, std::abs(moved - std::prev(next)->second));
  return static_cast<double>(distance) +
         kLinesInAColumn * static_cast<double>(std::abs(after.column - before.column));
}

/// The score that a pair adds to an alignment, or 0 if it is not allowed. One exact pair outweighs
/// two that are far off.
double likelihood(SourcePosition before, SourcePosition after, const LineShifts& shifts,
                  bool have_a_name) {
  constexpr double kFarthestWithNoName = 40;
  const double distance = lines_off(before, after, shifts);
  return have_a_name || distance <= kFarthestWithNoName ? 1 + 2 / (1 + distance) : 0;
}

bool moved_as_one(std::span<const SourcePosition> before, std::span<const SourcePosition> after) {
  return before.size() > 1 &&
         std::ranges::equal(before, after, [&](SourcePosition old, SourcePosition now) {
           return now.line - old.line == after[0].line - before[0].line && now.column == old.column;
         });
}

/// Pairs lists that are too long to align, as in minified code: by order if they are equally long,
/// and otherwise only the functions that did not move.
IndexPairs pair_quickly(std::span<const SourcePosition> before,
                        std::span<const SourcePosition> after) {
  IndexPairs pairs;
  for (std::size_t i = 0, j = 0; i < before.size() && j < after.size();) {
    if (before.size() == after.size() || before[i] == after[j]) {
      pairs.emplace_back(i++, j++);
    } else {
      ++(before[i] < after[j] ? i : j);
    }
  }
  return pairs;
}

}  // namespace

IndexPairs pair_by_position(std::span<const SourcePosition> before,
                            std::span<const SourcePosition> after, const LineShifts& shifts,
                            bool have_a_name) {
  constexpr std::size_t kMostCellsAligned = 4'000'000;
  if (moved_as_one(before, after) || before.size() * after.size() > kMostCellsAligned) {
    return pair_quickly(before, after);
  }
  // The Needleman-Wunsch alignment, with gaps that cost nothing.
  std::vector<std::vector<double>> best(before.size() + 1, std::vector<double>(after.size() + 1));
  for (std::size_t i = 0; i < before.size(); ++i) {
    for (std::size_t j = 0; j < after.size(); ++j) {
      best[i + 1][j + 1] =
          std::max({best[i][j + 1], best[i + 1][j],
                    best[i][j] + likelihood(before[i], after[j], shifts, have_a_name)});
    }
  }
  IndexPairs pairs;
  for (std::size_t i = before.size(), j = after.size(); i > 0 && j > 0;) {
    if (best[i][j] == best[i - 1][j]) {
      --i;
    } else if (best[i][j] == best[i][j - 1]) {
      --j;
    } else {
      pairs.emplace_back(--i, --j);
    }
  }
  return pairs;
}

}  // namespace stackwire
