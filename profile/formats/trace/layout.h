#pragma once

#include "profile/formats/cpuprofile/output_clock.h"
#include "profile/query/time_chart.h"

namespace stackwire {

/// Where a profile's processes, threads and times go in a trace. Viewers need ids that are unique,
/// not zero and below 2^31; an id that is all three is kept.
class TraceLayout {
 public:
  struct Track {
    std::int32_t pid = 0;
    std::int32_t tid = 0;
    /// Names the process too, as DevTools does not, and is never one of the names that it hides.
    std::string title;
  };

  explicit TraceLayout(const TimeChart& chart);

  /// Those that have a selected thread, or all if every thread is selected.
  [[nodiscard]] const std::vector<ProcessIndex>& processes() const { return processes_; }

  [[nodiscard]] std::int32_t pid(ProcessIndex process) const { return pids_[index_of(process)]; }
  [[nodiscard]] const Track& track(ThreadIndex thread) const { return tracks_[index_of(thread)]; }
  [[nodiscard]] std::int64_t time(Timestamp time) const { return clock_(time); }
  [[nodiscard]] std::int64_t time_origin() const { return clock_.origin(); }

 private:
  OutputClock clock_;
  std::vector<ProcessIndex> processes_;
  std::vector<std::int32_t> pids_;
  std::vector<Track> tracks_;
};

}  // namespace stackwire
