#include <fmt/core.h>

#include "profile/base/json_text.h"
#include "profile/formats/trace/chunk.h"
#include "profile/formats/trace/custom_tracks.h"
#include "profile/formats/trace/trace.h"

namespace stackwire {
namespace {

constexpr std::size_t kMaxBatchEvents = 1000;
/// Small events are joined up to this size. A larger one goes alone, and so is not copied.
constexpr std::size_t kBatchBytes = kPieceBytes / 2;

std::string header_json(const Profile& profile, const TraceLayout& layout) {
  JsonList losses;
  for (const auto& [cause, count] : profile.losses) {
    losses.add(fmt::format("{}:{}", json_string(cause), count));
  }
  JsonList warnings;
  for (const std::string& warning : profile.warnings) warnings.add(json_string(warning));
  return fmt::format(
      R"({{"version":{},"clock":"{}","timeOrigin":{},"end":{},"losses":{{{}}},"warnings":[{}]}})",
      kTraceVersion, to_string(profile.clock), layout.time_origin(), layout.time(profile.end()),
      losses.text(), warnings.text());
}

/// DevTools silently drops a process that this does not list with a valid URL.
std::string start_event(const Profile& profile, const TraceLayout& layout) {
  JsonList frames;
  for (std::size_t i = 0; i < profile.processes.size(); ++i) {
    frames.add(fmt::format(R"({{"frame":"p{0}","processId":{0},"url":"process://{0}/"}})",
                           layout.pid(ProcessIndex(i))));
  }
  return fmt::format(
      R"({{"name":"TracingStartedInBrowser","cat":"disabled-by-default-devtools.timeline",)"
      R"("ph":"I","s":"t","pid":0,"tid":0,"ts":{},)"
      R"("args":{{"data":{{"frames":[{}],"stackwire":{}}}}}}})",
      layout.time(profile.start()), frames.text(), header_json(profile, layout));
}

/// Samples do not extend DevTools' time range, and a range of zero freezes it.
std::string end_event(const Profile& profile, const TraceLayout& layout) {
  return fmt::format(
      R"({{"name":"TracingEnded","cat":"stackwire","ph":"I","s":"t","pid":0,"tid":0,"ts":{},)"
      R"("args":{{}}}})",
      std::max(layout.time(profile.end()), layout.time(profile.start()) + 1));
}

/// `ours` has the real id and name, where the viewer is given others.
std::string metadata_event(std::string_view name, std::int32_t pid, std::int32_t tid,
                           std::string_view title, std::string_view ours) {
  return fmt::format(R"({{"name":"{}","cat":"__metadata","ph":"M","pid":{},"tid":{},"ts":0,)"
                     R"("args":{{"name":{},"stackwire":{}}}}})",
                     name, pid, tid, json_string(title), ours);
}

std::string process_event(const Process& process, std::int32_t pid) {
  return metadata_event(
      "process_name", pid, 0, process.title(),
      fmt::format(R"({{"id":"{}","name":{}}})", process.pid, json_string(process.name)));
}

std::string thread_event(const Thread& thread, const TraceLayout& layout, ThreadIndex index) {
  const TraceLayout::Track& track = layout.track(index);
  JsonList ours;
  ours.add(fmt::format(R"("id":"{}","name":{})", thread.tid, json_string(thread.name)));
  if (thread.watched) {
    ours.add(fmt::format(R"("watchedStart":{},"watchedEnd":{})", layout.time(thread.watched->start),
                         layout.time(thread.watched->end)));
  }
  return metadata_event("thread_name", track.pid, track.tid, track.title, '{' + ours.text() + '}');
}

OutputGenerator devtools_events(const Profile& profile) {
  const TraceLayout layout(profile);
  CallFrames frames(profile, CallFrames::Use::trace);
  CallTree tree(profile, frames);
  co_yield start_event(profile, layout);
  for (std::size_t i = 0; i < profile.processes.size(); ++i) {
    co_yield process_event(profile.processes[i], layout.pid(ProcessIndex(i)));
  }
  for (std::size_t i = 0; i < profile.threads.size(); ++i) {
    co_yield thread_event(profile.threads[i], layout, ThreadIndex(i));
    OutputGenerator part = profile_events(profile, layout, tree, ThreadIndex(i));
    while (auto event = part.next()) co_yield std::move(*event);
    part = wait_events(profile, layout, ThreadIndex(i));
    while (auto event = part.next()) co_yield std::move(*event);
  }
  for (OutputGenerator part = custom_track_events(profile, layout); auto event = part.next();) {
    co_yield std::move(*event);
  }
  co_yield end_event(profile, layout);
}

}  // namespace

OutputGenerator devtools_event_batches(std::shared_ptr<const Profile> profile) {
  OutputGenerator events = devtools_events(*profile);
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

OutputGenerator write_devtools_trace(std::shared_ptr<const Profile> profile) {
  std::string_view before = "{\"traceEvents\":[\n";
  for (OutputGenerator batches = devtools_event_batches(std::move(profile));
       auto batch = batches.next();) {
    co_yield std::string(std::exchange(before, ",\n"));
    co_yield std::move(*batch);
  }
  co_yield "\n]}\n";
}

}  // namespace stackwire
