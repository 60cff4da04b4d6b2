#include "profile/formats/perfetto/side_tracks.h"

#include <algorithm>

#include "profile/model/spans.h"

namespace stackwire::perfetto {
namespace {

SideTrack::Label label_of(const TraceLayout& layout, std::string_view name, TimeRange time) {
  return {name, layout.time(time.start), layout.time(time.end)};
}

/// The first row takes all that nest. Each of the others takes a label once it is free.
void add_rows(std::vector<SideTrack>& rows, SideTrack track) {
  std::vector<SideTrack::Label> labels = std::exchange(track.labels, {});
  if (labels.empty()) return;
  std::ranges::stable_sort(labels, {}, [](const auto& l) { return std::pair(l.start, -l.end); });
  const std::size_t first = rows.size();
  rows.push_back(track);
  std::vector<std::int64_t> open_ends;
  std::multimap<std::int64_t, std::size_t> free_from;
  for (const SideTrack::Label& label : labels) {
    while (!open_ends.empty() && open_ends.back() <= label.start) open_ends.pop_back();
    if (open_ends.empty() || label.end <= open_ends.back()) {
      open_ends.push_back(label.end);
      rows[first].labels.push_back(label);
      continue;
    }
    std::size_t row = rows.size();
    if (!free_from.empty() && free_from.begin()->first <= label.start) {
      row = free_from.extract(free_from.begin()).mapped();
    } else {
      rows.push_back({track.thread, track.name + ' ' + std::to_string(row - first + 1)});
    }
    rows[row].labels.push_back(label);
    free_from.emplace(label.end, row);
  }
}

}  // namespace

std::vector<SideTrack> state_tracks(const Profile& profile, const TraceLayout& layout,
                                    ThreadIndex thread) {
  std::vector<SideTrack> rows;
  for (const TagTrack& tags : kTagTracks) {
    SideTrack track{thread, std::string(tags.name)};
    for (const TagSpan& span : tag_spans(profile[thread].samples, tags.field)) {
      track.labels.push_back(label_of(layout, profile[span.tag], span.time));
    }
    add_rows(rows, std::move(track));
  }
  SideTrack waits{thread, "Waiting"};
  for (const Wait& wait : profile[thread].waits) {
    waits.labels.push_back(label_of(layout, to_string(wait.kind), wait.time));
  }
  add_rows(rows, std::move(waits));
  return rows;
}

std::vector<SideTrack> marker_tracks(const Profile& profile, const TraceLayout& layout) {
  using Place = std::pair<std::optional<ThreadIndex>, std::string_view>;
  std::map<Place, std::vector<SideTrack::Label>> places;
  for (const Marker& marker : profile.markers) {
    places[Place(marker.thread, marker.track)].push_back(
        label_of(layout, marker.name, marker.time));
  }
  std::vector<SideTrack> rows;
  for (auto& [place, labels] : places) {
    const auto [thread, name] = place;
    add_rows(rows, {thread, std::string(name.empty() ? "Markers" : name), std::move(labels)});
  }
  return rows;
}

}  // namespace stackwire::perfetto
