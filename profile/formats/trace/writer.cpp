#include <algorithm>
#include <nlohmann/json.hpp>

#include "profile/formats/trace/blocks.h"
#include "profile/formats/trace/chunk_writer.h"
#include "profile/formats/trace/custom_tracks.h"
#include "profile/formats/trace/events.h"
#include "profile/formats/trace/header.h"
#include "profile/formats/trace/summed_track.h"
#include "profile/formats/trace/trace.h"
#include "profile/formats/trace/wait_tracks.h"

namespace stackwire {
namespace {

constexpr std::size_t kMaxBatchEvents = 1000;
/// Small events are joined up to this size. A larger event is a batch of its own, and so is not
/// copied.
constexpr std::size_t kBatchBytes = kPieceBytes / 2;

std::string start_event(const TimeChart& chart, const TraceLayout& layout,
                        const PanelTracks& tracks) {
  return json_text(trace_event({.name = "TracingStartedInBrowser",
                                .category = "disabled-by-default-devtools.timeline",
                                .phase = "I",
                                .time = layout.time(chart.bounds().start)},
                               {{"data",
                                 {{"frames", tracks.frames_json()},
                                  {"stackwire", trace_header_json(chart.selection(), layout)}}}}));
}

/// Samples do not extend DevTools' time range, so this event does.
std::string end_event(std::int64_t end) {
  return json_text(
      trace_event({.name = "TracingEnded", .category = "stackwire", .phase = "I", .time = end},
                  OrderedJson::object()));
}

/// The member `stackwire` holds the real id and name, because the viewer may be given different
/// ones.
std::string process_event(const Process& process, std::int32_t pid) {
  OrderedJson ours = {{"id", std::to_string(process.pid)}, {"name", process.name}};
  if (!process.subject.empty()) ours["subject"] = process.subject;
  if (!process.cgroup.empty()) ours["cgroup"] = process.cgroup;
  return json_text(trace_event({.name = "process_name", .pid = pid},
                               {{"name", process.title()}, {"stackwire", std::move(ours)}}));
}

std::string thread_event(const Selection& selection, const TraceLayout& layout, ThreadIndex index) {
  const Thread& thread = selection.profile()[index];
  const TraceLayout::Track& track = layout.track(index);
  OrderedJson ours = {{"id", std::to_string(thread.tid)}, {"name", thread.name}};
  if (const std::optional<TimeRange> watched = selection.watched(index)) {
    ours["watchedStart"] = layout.time(watched->start);
    ours["watchedEnd"] = layout.time(watched->end);
    if (thread.stopped > Duration{}) ours["stopped"] = to_microseconds(thread.stopped_in(*watched));
  }
  return json_text(trace_event({.name = "thread_name", .pid = track.pid, .tid = track.tid},
                               {{"name", track.title}, {"stackwire", std::move(ours)}}));
}

OutputGenerator devtools_events(const Selection& selection, Drawing drawing) {
  const Profile& profile = selection.profile();
  TimeChart chart(selection);
  const TraceLayout layout(chart);
  const TraceTableWriter tables(chart, layout);
  CallFrames frames(profile, CallFrames::Use::trace);
  CallTree tree(profile, frames);
  PanelTracks tracks(chart, layout);
  LineTimes line_times(profile);
  const std::int64_t start = layout.time(chart.bounds().start);
  // A time range of zero freezes DevTools.
  const std::int64_t end = std::max(layout.time(chart.bounds().end), start + 1);
  co_yield start_event(chart, layout, tracks);
  for (const ProcessIndex process : layout.processes())
    co_yield process_event(profile[process], layout.pid(process));
  for (OutputGenerator part = tables.table_events(frames); auto event = part.next();)
    co_yield std::move(*event);
  for (const ThreadIndex thread : selection.threads()) {
    co_yield thread_event(selection, layout, thread);
    std::array parts = {profile_events(chart, layout, tables, tree, line_times, thread),
                        tables.sample_events(thread),
                        wait_events(selection, layout, tables, thread),
                        block_events(selection, layout, tables, thread)};
    for (OutputGenerator& part : parts) {
      while (auto event = part.next()) co_yield std::move(*event);
    }
  }
  if (drawing == Drawing::all) {
    for (OutputGenerator part = warning_events(chart, layout); auto event = part.next();)
      co_yield std::move(*event);
  }
  if (drawing != Drawing::least) {
    std::array parts = {summed_track_events(chart, layout, tracks, tree),
                        task_track_events(chart, layout, tracks, tree),
                        wait_track_events(chart, layout, tracks, tree),
                        long_task_events(chart, layout)};
    for (OutputGenerator& part : parts) {
      while (auto event = part.next()) co_yield std::move(*event);
    }
  }
  std::array parts = {custom_track_events(chart, layout, tracks, tree),
                      line_times.events(frames, tracks, start, end),
                      counter_events(selection, layout), tracks.memory_events(),
                      tracks.role_events()};
  for (OutputGenerator& part : parts) {
    while (auto event = part.next()) co_yield std::move(*event);
  }
  co_yield end_event(end);
}

}  // namespace

OutputGenerator devtools_event_batches(Selection selection, Drawing drawing) {
  OutputGenerator events = devtools_events(selection, drawing);
  std::string batch;
  std::size_t count = 0;
  while (auto event = events.next()) {
    if (count == kMaxBatchEvents || (count > 0 && batch.size() + event->size() > kBatchBytes)) {
      co_yield std::exchange(batch, {});
      count = 0;
    }
    if (count++ > 0) {
      batch.append(",\n").append(*event);
    } else {
      batch = std::move(*event);
    }
  }
  co_yield std::move(batch);
}

OutputGenerator write_devtools_trace(Selection selection) {
  return trace_file(devtools_event_batches(std::move(selection)));
}

}  // namespace stackwire
