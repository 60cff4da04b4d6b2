#pragma once

#include "profile/query/time_chart.h"
#include "profile/query/wait_rows.h"

namespace stackwire {

/// Only this many tasks get a track.
inline constexpr std::size_t kMaxTaskTracks = 12;

/// What one task did, on whichever threads it ran.
struct TaskTrack {
  struct Span {
    TimeRange time;
    StackId stack = StackId::idle;
    /// The index of its wait in `rows`, if the task was suspended.
    std::optional<std::size_t> row;
  };

  std::string name;
  /// A thread of its process.
  ThreadIndex thread{};
  /// In time order, without overlaps.
  std::vector<Span> spans;
  std::vector<WaitRow> rows;
};

/// The tracks of the tasks that ran most or had the most important waits. There are none unless the
/// chart shows real time and the profile has suspended tasks.
std::vector<TaskTrack> task_tracks(const TimeChart& chart);

}  // namespace stackwire
