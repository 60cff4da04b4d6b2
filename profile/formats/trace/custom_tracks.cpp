#include "profile/formats/trace/custom_tracks.h"

#include <fmt/core.h>

#include <map>
#include <nlohmann/json.hpp>

#include "profile/formats/trace/blocks.h"
#include "profile/formats/trace/drawn_thread.h"
#include "profile/formats/trace/events.h"
#include "profile/formats/trace/nested_rows.h"
#include "profile/formats/trace/trace.h"

namespace stackwire {
namespace {

/// DevTools puts custom tracks above all threads. More than these would push the open thread out of
/// a small window, so the others become drawn threads, which lie below.
constexpr std::size_t kMaxCustomTracks = 4;

/// A track whose bars nest strictly. Bottom-up adds bars up correctly only if they do.
struct NestedTrack {
  struct Span {
    std::string_view name;
    TimeRange time;
    /// The index of the marker, or `nullopt` for a label.
    std::optional<std::size_t> marker;
  };

  std::optional<ThreadIndex> thread;
  std::string title;
  /// Sorted by start time, outermost first.
  std::vector<Span> spans;
};

/// Adds `whole` to `tracks`. A span that partly overlaps another goes to a further track.
void add_nested(std::vector<NestedTrack>& tracks, NestedTrack whole) {
  std::vector<NestedTrack::Span> spans = std::exchange(whole.spans, {});
  std::ranges::stable_sort(spans, {}, [](const NestedTrack::Span& span) {
    return std::pair(span.time.start, -span.time.length());
  });
  const std::size_t first = tracks.size();
  tracks.push_back(whole);
  NestedRows<Timestamp> rows(CallTree::kMaxDepth);
  for (const NestedTrack::Span& span : spans) {
    const std::size_t row = rows.place(span.time.start, span.time.end);
    if (first + row == tracks.size())
      tracks.push_back({whole.thread, fmt::format("{} {}", whole.title, row + 1)});
    tracks[first + row].spans.push_back(span);
  }
}

/// Returns the tracks of all markers and labels. Tracks of the whole recording come first, followed
/// by those of the thread that the panel opens.
std::vector<NestedTrack> nested_tracks(TimeChart& chart, const TraceLayout& layout,
                                       const std::vector<Marker>& markers,
                                       std::optional<ThreadIndex> opened) {
  const auto title_of = [&](std::optional<ThreadIndex> thread, std::string_view name) {
    return thread ? fmt::format("{}: {}", layout.track(*thread).title, name) : std::string(name);
  };
  std::map<std::pair<std::optional<ThreadIndex>, std::string_view>, std::vector<NestedTrack::Span>>
      marker_spans;
  for (std::size_t i = 0; i < markers.size(); ++i) {
    const auto& [name, track, time, thread] = markers[i];
    marker_spans[{thread, track.empty() ? "Markers" : std::string_view(track)}].push_back(
        {name, time, i});
  }
  std::vector<NestedTrack> tracks;
  for (const ThreadIndex thread : chart.selection().threads()) {
    for (const LabelTrack& labels : label_tracks(chart, thread)) {
      NestedTrack& track = tracks.emplace_back(NestedTrack{thread, title_of(thread, labels.title)});
      for (const auto& [label, time] : labels.spans)
        track.spans.push_back({chart.profile()[label].value, time});
    }
  }
  for (auto& [key, spans] : marker_spans)
    add_nested(tracks, {key.first, title_of(key.first, key.second), std::move(spans)});
  std::ranges::stable_sort(tracks, {}, [&](const NestedTrack& track) {
    return std::pair(track.thread.has_value(), track.thread != opened);
  });
  return tracks;
}

std::string_view color_for(std::size_t number) {
  constexpr std::array<std::string_view, 9> kPalette = {
      "primary",        "secondary",    "tertiary",       "primary-light", "secondary-light",
      "tertiary-light", "primary-dark", "secondary-dark", "tertiary-dark"};
  return kPalette.at(number % kPalette.size());
}

/// Writes the bars of custom tracks. A label can change with every sample, so one event is reused.
class BarEvents {
 public:
  explicit BarEvents(const TraceLayout& layout) : layout_(layout) {}

  /// A member that is set in this object appears in every later bar.
  OrderedJson& data() { return event_["args"]["data"]; }

  std::string bar(std::string_view name, TimeRange time, std::string_view track,
                  std::string_view color) {
    event_["ts"] = layout_.time(time.start);
    OrderedJson& members = data();
    members["name"] = name;
    members["message"] = name;
    members["start"] = layout_.time(time.start);
    members["end"] = layout_.time(time.end);
    members["track"] = track;
    members["color"] = color;
    return json_text(event_);
  }

  /// No track has a group, because Bottom-up would add up all the tracks of the group.
  std::string span(const NestedTrack& track, std::string_view name, TimeRange time) {
    return bar(name, time, track.title, color_for(std::hash<std::string_view>()(name)));
  }

 private:
  const TraceLayout& layout_;
  /// The event has a pid that no process has, because on a sampled thread DevTools would also draw
  /// a tick for each bar.
  OrderedJson event_ =
      trace_event({.name = "TimeStamp", .category = "devtools.timeline", .phase = "I"}, {});
};

/// Writes the events from which markers are read back.
class MarkerEvents {
 public:
  explicit MarkerEvents(const TraceLayout& layout) : layout_(layout), bars_(layout) {}

  /// With a `custom_track`, the event is also the marker's bar.
  std::string event(const Marker& marker, const NestedTrack* custom_track) {
    OrderedJson& data = custom_track != nullptr ? bars_.data() : undrawn_["args"]["data"];
    OrderedJson& ours = data["stackwire"];
    ours.clear();
    ours["marker"] = marker.track;
    if (marker.thread) {
      ours["pid"] = layout_.track(*marker.thread).pid;
      ours["tid"] = layout_.track(*marker.thread).tid;
    }
    if (custom_track != nullptr) return bars_.span(*custom_track, marker.name, marker.time);
    data["name"] = marker.name;
    data["start"] = layout_.time(marker.time.start);
    data["end"] = layout_.time(marker.time.end);
    return json_text(undrawn_);
  }

 private:
  const TraceLayout& layout_;
  BarEvents bars_;
  OrderedJson undrawn_ = trace_event({.name = "stackwire_marker"}, {});
};

/// Tools that merge traces use this event to align their clocks.
std::string clock_sync_event(const TraceLayout& layout, const Marker& marker) {
  return json_text(
      trace_event({.name = "clock_sync", .phase = "c", .time = layout.time(marker.time.start)},
                  {{"sync_id", marker.name}}));
}

/// The caller sets the event's time and argument for each reading.
OrderedJson counter_event(const TraceLayout& layout, const Counter& counter,
                          std::string_view category) {
  return trace_event({.name = counter.name,
                      .category = category,
                      .phase = "C",
                      .pid = layout.pid(counter.process)},
                     {});
}

std::vector<DrawnThread::Entry> entries_for(const NestedTrack& track, const TraceLayout& layout,
                                            CallTree& tree) {
  std::vector<DrawnThread::Entry> entries;
  std::vector<std::pair<Timestamp, CallTree::NodeId>> open;
  const auto close_until = [&](Timestamp time) {
    while (!open.empty() && open.back().first <= time) {
      const Timestamp end = open.back().first;
      open.pop_back();
      entries.push_back({layout.time(end), open.empty() ? CallTree::kIdle : open.back().second});
    }
  };
  for (const NestedTrack::Span& span : track.spans) {
    close_until(span.time.start);
    const CallTree::NodeId node =
        tree.leaf_under(open.empty() ? CallTree::kRoot : open.back().second, span.name);
    open.emplace_back(span.time.end, node);
    entries.push_back({layout.time(span.time.start), node});
  }
  close_until(Timestamp::max());
  return entries;
}

}  // namespace

OutputGenerator warning_events(const TimeChart& chart, const TraceLayout& layout) {
  const std::vector<std::string> notices = warning_texts(chart.notices());
  if (notices.empty()) co_return;
  // DevTools opens a group collapsed, with no text in its bars, and shows only the group's name.
  BarEvents bars(layout);
  bars.data()["trackGroup"] =
      fmt::format("Warning: {}{}", notices.front(),
                  notices.size() > 1 ? fmt::format(" (and {} more)", notices.size() - 1) : "");
  for (const std::string& notice : notices)
    co_yield bars.bar(notice, chart.bounds(), "Warnings", "warning");
}

OutputGenerator counter_events(const Selection& selection, const TraceLayout& layout) {
  std::vector<Counter> counters = selection.counters();
  const std::size_t stored = counters.size();
  std::ranges::move(heap_counters(selection), std::back_inserter(counters));
  for (std::size_t i = 0; i < counters.size(); ++i) {
    const Counter& counter = counters[i];
    OrderedJson event =
        counter_event(layout, counter, i < stored ? kCounterCategory : kSideTrackCategory);
    const std::string unit(to_string(counter.unit));
    for (const auto& [time, value] : counter.readings) {
      event["ts"] = layout.time(time);
      event["args"][unit] = value;
      co_yield json_text(event);
    }
  }
}

OutputGenerator custom_track_events(TimeChart& chart, const TraceLayout& layout,
                                    PanelTracks& tracks, CallTree& tree) {
  const std::vector<Marker> markers = chart.selection().markers();
  const std::vector<NestedTrack> all = nested_tracks(chart, layout, markers, tracks.busiest());
  const std::size_t custom = std::min(all.size(), kMaxCustomTracks);

  BarEvents bars(layout);
  std::vector<const NestedTrack*> custom_track_of(markers.size());
  for (const NestedTrack& track : std::span(all).first(custom)) {
    for (const NestedTrack::Span& span : track.spans) {
      if (span.marker) {
        custom_track_of[*span.marker] = &track;
      } else {
        co_yield bars.span(track, span.name, span.time);
      }
    }
  }
  for (const NestedTrack& track : std::span(all).subspan(custom)) {
    tree.clear();
    DrawnThread thread{tracks.add_track(track.thread, track.title),
                       entries_for(track, layout, tree)};
    OutputGenerator part =
        drawn_thread_events(std::move(thread), tree.nodes(), layout.time(chart.bounds().start));
    while (auto event = part.next()) co_yield std::move(*event);
  }
  MarkerEvents marker_events(layout);
  for (std::size_t i = 0; i < markers.size(); ++i) {
    co_yield marker_events.event(markers[i], custom_track_of[i]);
    if (markers[i].track == kClockSyncTrack) co_yield clock_sync_event(layout, markers[i]);
  }
}

}  // namespace stackwire
