#include "profile/formats/trace/custom_tracks.h"

#include <fmt/core.h>

#include "profile/base/json_text.h"
#include "profile/formats/trace/trace.h"

namespace stackwire {
namespace {

/// One bar. Every field but `time` is JSON text.
struct Bar {
  std::string_view name;
  TimeRange time;
  std::string_view track;
  std::string_view group;
  std::string_view color;
  /// Set for a bar that is read back. The others are drawn from what the trace holds elsewhere.
  std::string_view ours;
};

/// The pid is one that no process has: on a sampled thread, each bar would also leave a tick.
std::string bar_event(const TraceLayout& layout, const Bar& bar) {
  return fmt::format(
      R"({{"name":"TimeStamp","cat":"devtools.timeline","ph":"I","s":"t","pid":0,"tid":0,"ts":{0},)"
      R"("args":{{"data":{{"name":{2},"message":{2},"start":{0},"end":{1},"track":{3},)"
      R"("trackGroup":{4},"color":"{5}"{6}{7}}}}}}})",
      layout.time(bar.time.start), layout.time(bar.time.end), bar.name, bar.track, bar.group,
      bar.color, bar.ours.empty() ? "" : R"(,"stackwire":)", bar.ours);
}

std::string_view color_for(std::size_t number) {
  constexpr std::array<std::string_view, 9> kPalette = {
      "primary",        "secondary",    "tertiary",       "primary-light", "secondary-light",
      "tertiary-light", "primary-dark", "secondary-dark", "tertiary-dark"};
  return kPalette.at(number % kPalette.size());
}

OutputGenerator warning_events(const TimeChart& chart, const TraceLayout& layout) {
  for (const std::string& notice : chart.notices()) {
    const std::string name = json_string(notice);
    co_yield bar_event(layout,
                       {name, chart.bounds(), R"("Warnings")", R"("stackwire")", "warning"});
  }
}

OutputGenerator marker_events(const Selection& selection, const TraceLayout& layout) {
  for (const Marker& marker : selection.markers()) {
    const TraceLayout::Track* thread = marker.thread ? &layout.track(*marker.thread) : nullptr;
    const std::string name = json_string(marker.name);
    const std::string track = json_string(marker.track.empty() ? "Markers" : marker.track);
    const std::string group = json_string(thread != nullptr ? thread->title : "stackwire");
    JsonList ours;
    ours.add(R"("marker":)" + json_string(marker.track));
    if (thread != nullptr) ours.add(fmt::format(R"("pid":{},"tid":{})", thread->pid, thread->tid));
    const std::string ours_json = '{' + ours.text() + '}';
    co_yield bar_event(layout, {name, marker.time, track, group,
                                color_for(std::hash<std::string>()(marker.name)), ours_json});
    if (marker.track != kClockSyncTrack) continue;
    // What tools that join traces look for.
    co_yield fmt::format(R"({{"name":"clock_sync","cat":"__metadata","ph":"c","pid":0,"tid":0,)"
                         R"("ts":{},"args":{{"sync_id":{}}}}})",
                         layout.time(marker.time.start), name);
  }
}

OutputGenerator thread_events(TimeChart& chart, const TraceLayout& layout, ThreadIndex thread,
                              Duration resolution) {
  const TraceLayout::Track& track = layout.track(thread);
  const std::string title = json_string(track.title);
  const Profile& profile = chart.profile();
  for (const LabelTrack& labels : label_tracks(chart, thread)) {
    const std::string track_name = json_string(labels.title);
    for (const auto& [label, time] : labels.spans) {
      const std::string name = json_string(profile[label].value);
      co_yield bar_event(layout, {name, time, track_name, title, color_for(index_of(label))});
    }
  }
  for (const auto& [wait, count] : wait_bars(chart.selection().waits(thread), resolution)) {
    const std::string name = count == 1
                                 ? fmt::format(R"("{}")", to_string(wait.kind))
                                 : fmt::format(R"("{} {} times")", to_string(wait.kind), count);
    co_yield bar_event(layout, {name, wait.time, title, R"("Waiting")",
                                wait.kind == WaitKind::blocked ? "primary-light" : "error"});
  }
}

}  // namespace

OutputGenerator counter_events(const Selection& selection, const TraceLayout& layout) {
  for (const Counter& counter : selection.counters()) {
    const std::string name = json_string(counter.name);
    for (const auto& [time, value] : counter.readings) {
      co_yield fmt::format(
          R"({{"name":{},"cat":"{}","ph":"C","pid":{},"tid":0,"ts":{},"args":{{"{}":{}}}}})", name,
          kCounterCategory, layout.pid(counter.process), layout.time(time), to_string(counter.unit),
          value);
    }
  }
}

OutputGenerator custom_track_events(TimeChart& chart, const TraceLayout& layout) {
  for (OutputGenerator part = warning_events(chart, layout); auto event = part.next();) {
    co_yield std::move(*event);
  }
  for (OutputGenerator part = marker_events(chart.selection(), layout); auto event = part.next();) {
    co_yield std::move(*event);
  }
  const Duration resolution = wait_resolution(chart.selection());
  for (const ThreadIndex thread : chart.selection().threads()) {
    OutputGenerator part = thread_events(chart, layout, thread, resolution);
    while (auto event = part.next()) co_yield std::move(*event);
  }
}

}  // namespace stackwire
