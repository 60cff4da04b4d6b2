#pragma once

#include "profile/formats/cpuprofile/output_clock.h"
#include "profile/query/time_chart.h"

namespace stackwire {

/// Maps a profile's processes, threads and times to those of a trace. Viewers need ids that are
/// unique, not zero and below 2^31. Only ids that break these rules are replaced.
class TraceLayout {
 public:
  struct Track {
    std::int32_t pid = 0;
    std::int32_t tid = 0;
    /// The title includes the process name, which DevTools does not show. It is never one of the
    /// thread names that DevTools hides.
    std::string title;
  };

  explicit TraceLayout(const TimeChart& chart);

  /// The processes that have a selected thread, or all processes if every thread is selected.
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
