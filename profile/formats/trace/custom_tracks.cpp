#include "profile/formats/trace/custom_tracks.h"

#include <fmt/core.h>
#include <span>

#include "profile/base/json_text.h"
#include "profile/formats/trace/trace.h"
#include "profile/query/spelling.h"
#include "profile/query/wait_rows.h"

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
  const std::vector<std::string>& notices = chart.notices();
  if (notices.empty()) co_return;
  // DevTools opens a group collapsed, with no text in its bars, and shows only the group's name.
  const std::string group = json_string(
      fmt::format("Warning: {}{}", notices.front(),
                  notices.size() > 1 ? fmt::format(" (and {} more)", notices.size() - 1) : ""));
  for (const std::string& notice : notices) {
    const std::string name = json_string(notice);
    co_yield bar_event(layout, {name, chart.bounds(), R"("Warnings")", group, "warning"});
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

/// The frames of a thread's longer waits, outermost first. DevTools nests bars by their times, so
/// each is a microsecond shorter at both ends than its caller.
std::vector<std::pair<FunctionId, TimeRange>> waiting_frames(const Selection& selection,
                                                             ThreadIndex thread,
                                                             Duration resolution) {
  constexpr std::size_t kInnermostFrames = 24;
  constexpr Duration kInset = std::chrono::microseconds(1);
  const Duration shortest =
      std::max<Duration>(resolution * kInnermostFrames, std::chrono::milliseconds(1));
  const Profile& profile = selection.profile();
  std::vector<std::pair<FunctionId, TimeRange>> frames;
  for (const Wait& wait : selection.waits(thread)) {
    if (wait.time.length() < shortest ||
        profile[profile.function_of(wait.stack)].kind == FunctionKind::label)
      continue;
    const std::vector<FunctionId> functions = profile.functions_of(wait.stack);
    TimeRange time = wait.time;
    for (const FunctionId function :
         std::span(functions).last(std::min(functions.size(), kInnermostFrames))) {
      frames.emplace_back(function, std::exchange(time, {time.start + kInset, time.end - kInset}));
    }
  }
  return frames;
}

/// DevTools draws no counter events, so each reading is a bar that lasts until the value changes.
OutputGenerator counter_bar_events(const Selection& selection, const TraceLayout& layout) {
  for (const Counter& counter : selection.counters()) {
    const Process& process = selection.profile()[counter.process];
    const std::string track =
        json_string(fmt::format("{} ({}): {}", process.title(), process.pid, counter.name));
    const std::vector<Counter::Reading>& readings = counter.readings;
    for (std::size_t first = 0, next = 1; next < readings.size(); ++next) {
      const std::string text = amount_text(readings[first].value, counter.unit);
      if (next + 1 < readings.size() && amount_text(readings[next].value, counter.unit) == text)
        continue;
      const std::string name = json_string(text);
      const TimeRange time{readings[std::exchange(first, next)].time, readings[next].time};
      co_yield bar_event(layout, {name, time, track, R"("Counters")", "tertiary-light"});
    }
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
  for (const auto& [wait, count, first] : wait_bars(chart.selection().waits(thread), resolution)) {
    const std::string name =
        json_string(count == 1 ? wait_title(profile, first)
                               : fmt::format("{} {} times", to_string(wait.kind), count));
    co_yield bar_event(layout, {name, wait.time, title, R"("Waiting")",
                                wait.kind == WaitKind::blocked ? "primary-light" : "error"});
  }
  // The stacks have a group of their own, since the flame chart would count them as CPU time.
  for (const auto& [function, time] : waiting_frames(chart.selection(), thread, resolution)) {
    const std::string name = json_string(shown_name(profile[function]));
    co_yield bar_event(layout, {name, time, title, R"("Waiting stacks")", "secondary-light"});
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
  for (OutputGenerator part = counter_bar_events(chart.selection(), layout);
       auto event = part.next();) {
    co_yield std::move(*event);
  }
  const Duration resolution = wait_resolution(chart.selection());
  for (const ThreadIndex thread : chart.selection().threads()) {
    OutputGenerator part = thread_events(chart, layout, thread, resolution);
    while (auto event = part.next()) co_yield std::move(*event);
  }
}

}  // namespace stackwire
