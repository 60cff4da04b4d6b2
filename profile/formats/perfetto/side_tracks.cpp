#include "profile/formats/perfetto/side_tracks.h"

#include <algorithm>
#include <map>
#include <utility>

#include "profile/formats/trace/nested_rows.h"
#include "profile/query/function_names.h"
#include "profile/query/task_tracks.h"
#include "profile/query/wait_places.h"
#include "profile/render/waits_text.h"

namespace stackwire::perfetto {
namespace {

SideTrack::Bar bar_of(const TraceLayout& layout, std::string_view name, TimeRange time) {
  return {std::string(name), layout.time(time.start), layout.time(time.end)};
}

/// Adds `track` to `rows`. A bar that partly overlaps another goes to a further row.
void add_rows(std::vector<SideTrack>& rows, SideTrack track) {
  std::vector<SideTrack::Bar> bars = std::exchange(track.bars, {});
  if (bars.empty()) return;
  std::ranges::stable_sort(bars, {}, [](const auto& l) { return std::pair(l.start, -l.end); });
  const std::size_t first = rows.size();
  rows.push_back(track);
  NestedRows<std::int64_t> nesting;
  for (const SideTrack::Bar& bar : bars) {
    const std::size_t row = nesting.place(bar.start, bar.end);
    if (first + row == rows.size())
      rows.push_back({track.thread, track.name + ' ' + std::to_string(row + 1)});
    rows[first + row].bars.push_back(bar);
  }
}

}  // namespace

std::vector<SideTrack> state_tracks(TimeChart& chart, const TraceLayout& layout,
                                    ThreadIndex thread) {
  std::vector<SideTrack> rows;
  for (const LabelTrack& labels : label_tracks(chart, thread)) {
    SideTrack track{thread, labels.title};
    for (const auto& [label, time] : labels.spans)
      track.bars.push_back(bar_of(layout, chart.profile()[label].value, time));
    add_rows(rows, std::move(track));
  }
  SideTrack waits{thread, "Waiting"};
  for (const Wait& wait : chart.selection().waits(thread)) {
    waits.bars.push_back(
        bar_of(layout, wait_title(describe_wait(chart.profile(), wait)), wait.time));
    if (wait.ended_by && std::ranges::binary_search(chart.selection().threads(), *wait.ended_by))
      waits.bars.back().ended_by = wait.ended_by;
  }
  add_rows(rows, std::move(waits));
  SideTrack stalls{thread, "Event loop stalls"};
  for (const Stall& stall : stalls_of(chart.selection(), thread))
    stalls.bars.push_back(bar_of(layout, stall.function, stall.time));
  add_rows(rows, std::move(stalls));
  return rows;
}

std::vector<SideTrack> task_side_tracks(const TimeChart& chart, const TraceLayout& layout) {
  const Profile& profile = chart.profile();
  WaitPlaces places(profile);
  std::vector<SideTrack> rows;
  for (const TaskTrack& task : task_tracks(chart)) {
    SideTrack track{task.thread, "Task " + task.name};
    for (const auto& [time, stack, row] : task.spans) {
      const std::string_view place =
          shown_name(profile[profile.function_of(places.of(stack).frame)]);
      SideTrack::Bar bar =
          bar_of(layout,
                 fmt::format("{}: {}", place, row ? wait_title(task.rows[*row]) : "running"), time);
      if (!track.bars.empty() && track.bars.back().name == bar.name && !row &&
          track.bars.back().end == bar.start) {
        track.bars.back().end = bar.end;
      } else if (bar.end > bar.start) {
        track.bars.push_back(std::move(bar));
      }
    }
    add_rows(rows, std::move(track));
  }
  return rows;
}

std::vector<SideTrack> marker_tracks(const Selection& selection, const TraceLayout& layout) {
  using Place = std::pair<std::optional<ThreadIndex>, std::string_view>;
  std::map<Place, std::vector<SideTrack::Bar>> places;
  const std::vector<Marker> markers = selection.markers();
  for (const Marker& marker : markers) {
    places[Place(marker.thread, marker.track)].push_back(bar_of(layout, marker.name, marker.time));
  }
  std::vector<SideTrack> rows;
  for (auto& [place, bars] : places) {
    const auto [thread, name] = place;
    add_rows(rows, {thread, std::string(name.empty() ? "Markers" : name), std::move(bars)});
  }
  return rows;
}

}  // namespace stackwire::perfetto
