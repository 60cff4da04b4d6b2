#pragma once

#include <map>
#include <set>

#include "profile/base/output_generator.h"
#include "profile/formats/trace/layout.h"
#include "profile/render/json_writer.h"

namespace stackwire {

/// Decides which track DevTools' Performance panel opens, and in which order it lists the others.
///
/// The panel opens and selects one renderer's main thread, then lists workers, and then all other
/// threads. So the busiest thread is presented as that main thread, and the other real threads as
/// workers if drawn threads must stay below them. The panel also zooms to the busy part of the
/// outermost frame, and Bottom-up then counts only that part. An empty process owns that frame.
class PanelTracks {
 public:
  using Track = TraceLayout::Track;

  PanelTracks(const TimeChart& chart, const TraceLayout& layout);

  /// The thread with the most CPU time or, if none ran, the one that waited longest.
  [[nodiscard]] std::optional<ThreadIndex> busiest() const { return busiest_; }
  /// In a profile of many processes, the threads of those that are too idle to get tracks. The
  /// panel does not show them, so their samples are drawn again on a shared track.
  [[nodiscard]] const std::vector<ThreadIndex>& summed_threads() const { return summed_threads_; }
  /// Returns the drawn thread that shows a thread's waits, or null if it has none.
  [[nodiscard]] const Track* wait_track(ThreadIndex thread) const;
  /// A new drawn thread, in the process of `owner` if there is one.
  Track add_track(std::optional<ThreadIndex> owner, std::string title);
  /// A new drawn thread that the panel reads and does not show.
  Track add_hidden_track(std::string title);

  /// The array `frames` in the event `TracingStartedInBrowser`.
  [[nodiscard]] OrderedJson frames_json() const;
  /// Yields the events that mark threads as the main thread or as workers. They must follow the
  /// threads' names, and the last call of `add_track`.
  [[nodiscard]] OutputGenerator role_events() const;
  /// Yields each process's live heap or resident memory, as the events that the Memory checkbox
  /// draws.
  [[nodiscard]] OutputGenerator memory_events() const;

 private:
  std::int32_t unused_id();
  /// A thread's own track or, if it never ran, the track of its waits.
  [[nodiscard]] const Track& main_track_of(ThreadIndex thread) const;

  const TimeChart& chart_;
  const TraceLayout& layout_;
  std::set<std::int32_t> taken_ids_;
  std::int32_t last_id_ = 0;
  std::int32_t empty_pid_ = 0;
  std::int32_t hidden_pid_ = 0;
  bool has_drawn_threads_ = false;
  std::set<ProcessIndex> summed_processes_;
  std::vector<ThreadIndex> summed_threads_;
  std::map<ThreadIndex, Track> wait_tracks_;
  /// The threads that have bars of their own.
  std::set<ThreadIndex> sampled_;
  std::optional<ThreadIndex> busiest_;
  std::map<ProcessIndex, ThreadIndex> busiest_of_process_;
};

}  // namespace stackwire
