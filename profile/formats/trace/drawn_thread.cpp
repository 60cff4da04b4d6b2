#include "profile/formats/trace/drawn_thread.h"

#include <fmt/core.h>

#include "profile/base/json_text.h"
#include "profile/formats/trace/trace.h"

namespace stackwire {
namespace {

/// Takes as many nodes as fit into a chunk off the front of `nodes`, and returns that chunk's data.
std::string take_node_chunk(std::span<const CallTree::Node>& nodes) {
  JsonList list;
  for (; !nodes.empty() && list.text().size() < kPieceBytes; nodes = nodes.subspan(1)) {
    const CallTree::Node& node = nodes.front();
    if (node.hidden) continue;
    list.add(fmt::format(R"({{"id":{},"callFrame":{}{}}})", node.id, node.call_frame,
                         node.parent == 0 ? "" : fmt::format(R"(,"parent":{})", node.parent)));
  }
  return R"({"cpuProfile":{"nodes":[)" + list.text() + R"(],"samples":[]},"timeDeltas":[]})";
}

/// The data of a chunk of these entries. `time` is that of the entry before, and is moved on.
std::string entry_chunk(std::span<const DrawnThread::Entry> entries, std::int64_t& time) {
  const auto column = [&](const auto& number_of) {
    std::vector<std::int64_t> numbers;
    numbers.reserve(entries.size());
    for (const DrawnThread::Entry& entry : entries) numbers.push_back(number_of(entry));
    std::string text;
    append_numbers(text, numbers);
    return text;
  };
  std::string text = fmt::format(
      R"({{"cpuProfile":{{"nodes":[],"samples":[{}]}},"timeDeltas":[{}])",
      column([](const auto& entry) { return entry.node; }),
      column([&](const auto& entry) { return entry.time - std::exchange(time, entry.time); }));
  if (std::ranges::any_of(entries, &DrawnThread::Entry::line)) {
    text += fmt::format(R"(,"lines":[{}],"columns":[{}])",
                        column([](const auto& entry) { return entry.line; }),
                        column([](const auto& entry) { return entry.line == 0 ? 0 : 1; }));
  }
  return text + '}';
}

}  // namespace

OutputGenerator drawn_thread_events(DrawnThread thread, std::span<const CallTree::Node> nodes,
                                    std::int64_t start) {
  const TraceLayout::Track& track = thread.track;
  std::int64_t time = start;
  // The ids of real threads' profiles are below 2^32.
  const auto event = [&](std::string_view name, std::string_view data) {
    return fmt::format(R"({{"name":"{0}","cat":"{1}","ph":"P","id":"0x1{3:08x}","pid":{2},)"
                       R"("tid":{3},"ts":{4},"args":{{"data":{5}}}}})",
                       name, kSideTrackCategory, track.pid, track.tid, time, data);
  };
  co_yield fmt::format(
      R"({{"name":"thread_name","cat":"{}","ph":"M","pid":{},"tid":{},"ts":0,"args":{{"name":{}}}}})",
      kSideTrackCategory, track.pid, track.tid, json_string(track.title));
  co_yield sampling_started_event(track.pid, track.tid, start);
  co_yield event("Profile", fmt::format(R"({{"startTime":{}}})", start));
  while (!nodes.empty()) co_yield event("ProfileChunk", take_node_chunk(nodes));
  for (std::span<const DrawnThread::Entry> rest = thread.entries; !rest.empty();) {
    const auto entries = rest.first(std::min(rest.size(), kMaxChunkEntries));
    rest = rest.subspan(entries.size());
    const std::string data = entry_chunk(entries, time);
    co_yield event("ProfileChunk", data);
  }
}

std::string sampling_started_event(std::int32_t pid, std::int32_t tid, std::int64_t time) {
  return fmt::format(R"({{"name":"SamplingStarted","cat":"stackwire","ph":"I","s":"t",)"
                     R"("pid":{},"tid":{},"ts":{},"args":{{}}}})",
                     pid, tid, time);
}

}  // namespace stackwire
