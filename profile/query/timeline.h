#pragma once

#include <algorithm>
#include <cstddef>
#include <string>

#include "profile/query/selection.h"

namespace stackwire {

/// A stretch of time in columns of one width, which is a whole number of microseconds.
class Columns {
 public:
  /// There are `most` of them or fewer, and the last may reach beyond `bounds`.
  Columns(TimeRange bounds, std::size_t most);

  [[nodiscard]] std::size_t count() const { return count_; }
  [[nodiscard]] Duration width() const { return width_; }
  [[nodiscard]] std::size_t at(Timestamp time) const {
    return std::min<std::size_t>(std::max(time - start_, Duration{}) / width_, count_ - 1);
  }

  /// Calls `visit` with each column that the sample touches, and with its worth there. `column` is
  /// that of the sample before, which mostly is this one's too and saves a division.
  void spread(const Sample& sample, std::size_t& column, const auto& visit) const {
    if (sample.stack == StackId::idle) return;
    if (sample.time >= start_of(column + 1)) column = at(sample.time);
    if (column + 1 == count_ || sample.end() <= start_of(column + 1))
      return visit(column, sample.worth());
    for (std::size_t next = column; next <= at(sample.end()); ++next) {
      if (const auto part = clip(sample, {start_of(next), start_of(next + 1)}))
        visit(next, part->worth());
    }
  }

 private:
  [[nodiscard]] Timestamp start_of(std::size_t column) const {
    return start_ + width_ * static_cast<Duration::rep>(column);
  }

  Timestamp start_;
  Duration width_;
  std::size_t count_;
};

struct TimelineOptions {
  std::size_t columns = 600;
  /// How many processes get a strip, and how many threads: the busiest of each.
  std::size_t strips = 12;
};

/// The timeline of docs/http-api.md: when each process and thread ran and waited, with the markers
/// and counters, and no more of it than can be drawn.
std::string timeline_json(const Selection& selection, const TimelineOptions& options);

}  // namespace stackwire
