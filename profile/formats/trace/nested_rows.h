#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

namespace stackwire {

/// Distributes bars over rows so that the bars of each row nest strictly, as viewers require.
/// Row 0 takes every bar that nests. A bar that does not goes to the first further row that is
/// free.
template <class Time>
class NestedRows {
 public:
  /// Row 0 nests at most `max_depth` bars.
  explicit NestedRows(std::size_t max_depth = SIZE_MAX) : max_depth_(max_depth) {}

  /// Returns the bar's row, which is at most one more than the highest so far. Bars must come in
  /// the order of their starts, outermost first.
  std::size_t place(Time start, Time end) {
    while (!open_ends_.empty() && open_ends_.back() <= start) open_ends_.pop_back();
    if (open_ends_.empty() || (end <= open_ends_.back() && open_ends_.size() < max_depth_)) {
      open_ends_.push_back(end);
      return 0;
    }
    const auto earliest = row_by_end_.begin();
    const bool is_free = earliest != row_by_end_.end() && earliest->first <= start;
    const std::size_t row =
        is_free ? row_by_end_.extract(earliest).mapped() : row_by_end_.size() + 1;
    row_by_end_.emplace(end, row);
    return row;
  }

 private:
  std::size_t max_depth_;
  /// The ends of the open bars of row 0, outermost first.
  std::vector<Time> open_ends_;
  /// The further rows, by the end of their last bar.
  std::multimap<Time, std::size_t> row_by_end_;
};

}  // namespace stackwire
