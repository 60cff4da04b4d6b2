#include "profile/formats/trace/wait_tracks.h"

#include <boost/unordered/unordered_flat_map.hpp>
#include <nlohmann/json.hpp>

#include "profile/formats/trace/drawn_thread.h"
#include "profile/formats/trace/events.h"
#include "profile/formats/trace/trace.h"
#include "profile/model/waits.h"
#include "profile/query/task_tracks.h"
#include "profile/render/waits_text.h"

namespace stackwire {
namespace {

/// About how many bars the waits of all threads may have. A busy server switches threads 100,000
/// times a second, which is more than DevTools can draw.
constexpr std::size_t kMaxWaitBars = 100'000;

std::vector<DrawnSpan> drawn_waits(const Selection& selection, const TraceLayout& layout,
                                   ThreadIndex thread, CallTree& tree) {
  const Profile& profile = selection.profile();
  const ThreadWaits all = thread_waits(selection, thread);
  boost::unordered_flat_map<std::pair<StackId, std::size_t>, CallTree::NodeId> leaves;
  std::vector<DrawnSpan> drawn;
  for (const auto& [wait, row] : all.waits) {
    const std::int64_t start = layout.time(wait.time.start);
    const std::int64_t length = layout.time(wait.time.end) - start;
    if (length == 0) continue;
    CallTree::NodeId& leaf = leaves[{wait.stack, row}];
    if (leaf == 0) {
      const bool is_only_preempted =
          view(profile[profile.function_of(wait.stack)]) == kPreemptedFunction;
      leaf = is_only_preempted ? tree.leaf_under(CallTree::kRoot, kPreemptedFunction.name)
                               : tree.leaf_under(tree.node_for(wait.stack),
                                                 "(waiting: " + wait_title(all.rows[row]) + ')');
    }
    drawn.push_back({start, length, leaf});
  }
  return drawn;
}

/// Sums the waits with the same leaf within each interval of length `stretch`, and places the sums
/// one after another from the interval's start. Every total stays exact.
std::vector<DrawnSpan> summed_over(const std::vector<DrawnSpan>& waits, std::int64_t stretch) {
  std::vector<DrawnSpan> sums;
  boost::unordered_flat_map<CallTree::NodeId, std::size_t> sum_of_leaf;
  for (auto wait = waits.begin(); wait != waits.end();) {
    const std::size_t first = sums.size();
    const std::int64_t end = wait->start + std::max(stretch, wait->length);
    for (; wait != waits.end() && wait->start + wait->length <= end; ++wait) {
      const auto [entry, is_new] = sum_of_leaf.try_emplace(wait->leaf, sums.size());
      if (is_new || entry->second < first) {
        entry->second = sums.size();
        sums.push_back(*wait);
      } else {
        sums[entry->second].length += wait->length;
      }
    }
    for (std::size_t i = first + 1; i < sums.size(); ++i)
      sums[i].start = sums[i - 1].start + sums[i - 1].length;
  }
  return sums;
}

/// Returns the waits unchanged if they need at most `max_bars` bars. Otherwise sums them over
/// intervals that are long enough to fit.
std::vector<DrawnSpan> fit_waits(const std::vector<DrawnSpan>& waits, const CallTree& tree,
                                 std::size_t max_bars) {
  const auto fits = [&](const std::vector<DrawnSpan>& candidate) {
    std::size_t bars = 0;
    for (const DrawnSpan& wait : candidate) bars += tree.depth_of(wait.leaf);
    return bars <= max_bars;
  };
  if (fits(waits)) return waits;
  const std::int64_t span = waits.back().start + waits.back().length - waits.front().start;
  for (std::int64_t stretch = span / static_cast<std::int64_t>(max_bars) + 1;; stretch *= 2) {
    std::vector<DrawnSpan> sums = summed_over(waits, stretch);
    if (stretch >= span || fits(sums)) return sums;
  }
}

}  // namespace

OutputGenerator wait_track_events(const TimeChart& chart, const TraceLayout& layout,
                                  const PanelTracks& tracks, CallTree& tree) {
  const Selection& selection = chart.selection();
  std::vector<ThreadIndex> threads = selection.threads();
  std::erase_if(threads, [&](ThreadIndex thread) { return tracks.wait_track(thread) == nullptr; });
  std::size_t total = 0;
  for (const ThreadIndex thread : threads) total += chart.profile()[thread].waits.size();

  for (const ThreadIndex thread : threads) {
    tree.clear();
    const std::vector<DrawnSpan> waits = drawn_waits(selection, layout, thread, tree);
    // Half of the bars are shared evenly, and half by the number of waits.
    const std::size_t max_bars = 1 + kMaxWaitBars / 2 / threads.size() +
                                 kMaxWaitBars / 2 * chart.profile()[thread].waits.size() / total;
    OutputGenerator part = drawn_thread_events(
        thread_of_spans(*tracks.wait_track(thread), fit_waits(waits, tree, max_bars)), tree.nodes(),
        layout.time(chart.bounds().start));
    while (auto event = part.next()) co_yield std::move(*event);
  }
}

OutputGenerator task_track_events(const TimeChart& chart, const TraceLayout& layout,
                                  PanelTracks& tracks, CallTree& tree) {
  for (const TaskTrack& task : task_tracks(chart)) {
    tree.clear();
    std::vector<DrawnSpan> spans;
    for (const auto& [time, stack, row] : task.spans) {
      const std::int64_t start = layout.time(time.start);
      CallTree::NodeId leaf = tree.node_for(stack);
      if (row) leaf = tree.leaf_under(leaf, "(awaiting: " + wait_title(task.rows[*row]) + ')');
      if (layout.time(time.end) > start)
        spans.push_back({start, layout.time(time.end) - start, leaf});
    }
    OutputGenerator part =
        drawn_thread_events(thread_of_spans(tracks.add_track(task.thread, "Task " + task.name),
                                            fit_waits(spans, tree, kMaxWaitBars / kMaxTaskTracks)),
                            tree.nodes(), layout.time(chart.bounds().start));
    while (auto event = part.next()) co_yield std::move(*event);
  }
}

OutputGenerator long_task_events(const TimeChart& chart, const TraceLayout& layout) {
  if (!chart.shows_real_time()) co_return;
  for (const ThreadIndex thread : chart.selection().threads()) {
    const TraceLayout::Track& track = layout.track(thread);
    for (const Stall& stall : stalls_of(chart.selection(), thread)) {
      const std::int64_t start = layout.time(stall.time.start);
      OrderedJson event = trace_event(
          {"RunTask", kSideTrackCategory, "X", track.pid, track.tid, start}, OrderedJson::object());
      event["dur"] = layout.time(stall.time.end) - start;
      co_yield json_text(event);
    }
  }
}

}  // namespace stackwire
