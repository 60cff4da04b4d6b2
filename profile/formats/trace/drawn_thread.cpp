#include "profile/formats/trace/drawn_thread.h"

#include <nlohmann/json.hpp>

#include "profile/formats/trace/events.h"
#include "profile/formats/trace/trace.h"

namespace stackwire {
namespace {

/// Starts an event of a drawn thread's CPU profile, and leaves its `data` open.
JsonWriter open_drawn_event(std::string_view name, const TraceLayout::Track& track,
                            std::int64_t time) {
  // The ids of real threads' profiles are below 2^32.
  const std::uint64_t id = (std::uint64_t{1} << 32) + track.tid;
  JsonWriter out =
      open_trace_event({name, kSideTrackCategory, "P", track.pid, track.tid, time, id});
  out.key("data").open_object();
  return out;
}

std::string drawn_name_event(const TraceLayout::Track& track) {
  return json_text(trace_event(
      {.name = "thread_name", .category = kSideTrackCategory, .pid = track.pid, .tid = track.tid},
      {{"name", track.title}}));
}

/// Takes as many nodes as fit into a chunk off the front of `nodes`, and returns that chunk.
std::string take_node_chunk(const TraceLayout::Track& track, std::int64_t time,
                            std::span<const CallTree::Node>& nodes) {
  JsonWriter out = open_drawn_event("ProfileChunk", track, time);
  out.key("cpuProfile").open_object().key("nodes").open_array();
  for (; !nodes.empty() && out.size() < kPieceBytes; nodes = nodes.subspan(1)) {
    const CallTree::Node& node = nodes.front();
    if (node.hidden) continue;
    out.open_object().key("id").number(node.id).key("callFrame").raw(node.call_frame);
    if (node.parent != 0) out.key("parent").number(node.parent);
    out.close();
  }
  return out.close().key("samples").numbers({}).close().key("timeDeltas").numbers({}).finish();
}

/// Returns the chunk of these entries. `time` is the time of the previous entry, and is updated.
std::string entry_chunk(const TraceLayout::Track& track,
                        std::span<const DrawnThread::Entry> entries, std::int64_t& time) {
  JsonWriter out = open_drawn_event("ProfileChunk", track, entries.back().time);
  const auto column = [&](std::string_view key, const auto& number_of) {
    std::vector<std::int64_t> numbers;
    numbers.reserve(entries.size());
    for (const DrawnThread::Entry& entry : entries) numbers.push_back(number_of(entry));
    out.key(key).numbers(numbers);
  };
  out.key("cpuProfile").open_object().key("nodes").numbers({});
  column("samples", [](const auto& entry) { return entry.node; });
  out.close();
  column("timeDeltas",
         [&](const auto& entry) { return entry.time - std::exchange(time, entry.time); });
  if (std::ranges::any_of(entries, &DrawnThread::Entry::line)) {
    column("lines", [](const auto& entry) { return entry.line; });
    column("columns", [](const auto& entry) { return entry.line == 0 ? 0 : 1; });
  }
  return out.finish();
}

}  // namespace

DrawnThread thread_of_spans(TraceLayout::Track track, const std::vector<DrawnSpan>& spans) {
  DrawnThread drawn{std::move(track)};
  for (const auto& [start, length, leaf] : spans) {
    if (!drawn.entries.empty() && drawn.entries.back().time == start) drawn.entries.pop_back();
    drawn.entries.push_back({start, leaf});
    drawn.entries.push_back({start + length, CallTree::kIdle});
  }
  return drawn;
}

OutputGenerator drawn_thread_events(DrawnThread thread, std::vector<CallTree::Node> nodes,
                                    std::int64_t start) {
  const TraceLayout::Track& track = thread.track;
  co_yield drawn_name_event(track);
  co_yield sampling_started_event(track.pid, track.tid, start);
  co_yield open_drawn_event("Profile", track, start).key("startTime").number(start).finish();
  for (std::span<const CallTree::Node> rest = nodes; !rest.empty();)
    co_yield take_node_chunk(track, start, rest);
  std::int64_t time = start;
  for (std::span<const DrawnThread::Entry> rest = thread.entries; !rest.empty();) {
    const auto entries = rest.first(std::min(rest.size(), kMaxChunkEntries));
    rest = rest.subspan(entries.size());
    co_yield entry_chunk(track, entries, time);
  }
}

std::string sampling_started_event(std::int32_t pid, std::int32_t tid, std::int64_t time) {
  return json_text(
      trace_event({"SamplingStarted", "stackwire", "I", pid, tid, time}, OrderedJson::object()));
}

}  // namespace stackwire
