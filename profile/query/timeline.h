#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "profile/query/selection.h"

namespace stackwire {

/// Divides a time range into columns of equal width, which is a whole number of microseconds.
class Columns {
 public:
  /// There are `most` of them or fewer, and the last may reach beyond `bounds`.
  Columns(TimeRange bounds, std::size_t most);

  [[nodiscard]] std::size_t count() const { return count_; }
  [[nodiscard]] Duration width() const { return width_; }
  [[nodiscard]] std::size_t at(Timestamp time) const {
    return std::min<std::size_t>(std::max(time - start_, Duration{}) / width_, count_ - 1);
  }

  /// Calls `visit` with each column that the sample touches, and the sample's cost in it. `column`
  /// is the previous sample's column, which is usually this one's too and saves a division.
  void spread(const Sample& sample, std::size_t& column, const auto& visit) const {
    if (sample.stack == StackId::idle) return;
    if (sample.time >= start_of(column + 1)) column = at(sample.time);
    if (column + 1 == count_ || sample.end() <= start_of(column + 1))
      return visit(column, sample.weight());
    for (std::size_t next = column; next <= at(sample.end()); ++next) {
      if (const auto part = clip(sample, {start_of(next), start_of(next + 1)}))
        visit(next, part->weight());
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

/// When each process and thread ran and waited, with the markers and counters, and no more of that
/// than can be drawn. Times count from the profile's start, and ids are those of `ThreadIds`.
struct TimelineView {
  /// A percentage for each column.
  using Heights = std::vector<std::int64_t>;

  /// The activity of a process or a thread.
  struct Strip {
    std::string id;
    std::string name;
    std::int64_t total = 0;
    Duration waited{};
    /// The amount in one column that `running` shows as 100.
    std::int64_t full = 0;
    Heights running, waiting;
  };
  struct ProcessStrips {
    Strip sum;
    /// Also counts the threads that have no strip.
    std::size_t thread_count = 0;
    std::vector<Strip> threads;
  };
  struct MarkerSpan {
    std::string name;
    Duration from{}, to{};
  };
  struct MarkerTrack {
    std::string name;
    std::vector<MarkerSpan> markers;
  };
  struct CounterStrip {
    std::string process_id;
    std::string name;
    Unit unit = Unit::count;
    std::int64_t peak = 0;
    Heights heights;
    /// If the strip is a sum of sampled allocations, the metric that says what they are.
    std::string metric;
  };

  Metric metric;
  std::int64_t total = 0;
  /// Whether the samples have timestamps.
  bool timed = false;
  Duration from{}, to{}, column_width{};
  /// The numbers of processes and threads, including those that have no strip.
  std::size_t process_count = 0, thread_count = 0;
  /// The busiest first.
  std::vector<ProcessStrips> processes;
  std::vector<MarkerTrack> tracks;
  std::vector<CounterStrip> counters;
};

TimelineView make_timeline(const Selection& selection, const TimelineOptions& options);

}  // namespace stackwire
