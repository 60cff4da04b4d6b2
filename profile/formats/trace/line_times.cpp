#include "profile/formats/trace/line_times.h"

#include <map>

#include "profile/formats/trace/drawn_thread.h"

namespace stackwire {

OutputGenerator LineTimes::events(CallFrames& frames, PanelTracks& tracks, std::int64_t start,
                                  std::int64_t end) const {
  constexpr std::string_view kName = "(line times)";
  std::vector<CallTree::Node> nodes = {
      {.id = CallTree::kRoot, .call_frame = frames.heading("(root)")}};
  std::map<std::int32_t, CallTree::NodeId> node_of_script;
  std::map<std::pair<CallTree::NodeId, std::uint32_t>, std::int64_t> times;
  for (std::size_t i = 0; i < sums_.size(); ++i) {
    const Location& place = profile_.locations[i];
    if (sums_[i] == 0 || profile_[place.function].url.empty()) continue;
    const auto [script, is_new] = node_of_script.try_emplace(
        frames.script_id(place.function), static_cast<CallTree::NodeId>(nodes.size() + 1));
    if (is_new) {
      nodes.push_back({.id = script->second,
                       .parent = CallTree::kRoot,
                       .call_frame = frames.heading_in_file(kName, place.function)});
    }
    times[{script->second, place.line}] += sums_[i];
  }

  // The sum over all threads can exceed the trace's length. It is split over several hidden
  // threads, because other viewers would otherwise extend the timeline.
  for (auto next = times.begin(); next != times.end();) {
    DrawnThread thread{tracks.add_hidden_track(std::string(kName)), {{start, CallTree::kRoot}}};
    for (std::int64_t time = start; next != times.end() && time < end;) {
      auto& [place, left] = *next;
      const std::int64_t part = std::min(left, end - time);
      time += part;
      left -= part;
      thread.entries.push_back({time, place.first, place.second});
      if (left == 0) ++next;
    }
    OutputGenerator part = drawn_thread_events(std::move(thread), nodes, start);
    while (auto event = part.next()) co_yield std::move(*event);
  }
}

}  // namespace stackwire
