#include "profile/formats/trace/summed_track.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "profile/formats/trace/drawn_thread.h"

namespace stackwire {
namespace {

std::vector<DrawnSpan> spans_under_process_names(TimeChart& chart, const TraceLayout& layout,
                                                 const std::vector<ThreadIndex>& threads,
                                                 CallTree& tree) {
  const Profile& profile = chart.profile();
  std::map<std::string, std::vector<ThreadIndex>> by_title;
  for (const ThreadIndex thread : threads)
    by_title[profile[profile[thread].process].title()].push_back(thread);
  std::vector<DrawnSpan> spans;
  for (const auto& [title, same_title] : by_title) {
    tree.start_branch(title);
    for (const ThreadIndex thread : same_title) {
      for (const Sample sample : chart.samples(thread)) {
        const std::int64_t start = layout.time(sample.time);
        const std::int64_t length = layout.time(sample.end()) - start;
        if (sample.stack != StackId::idle && length > 0)
          spans.push_back({start, length, tree.node_for(sample.stack)});
      }
    }
  }
  std::ranges::stable_sort(spans, {}, &DrawnSpan::start);
  return spans;
}

/// Splits the spans into about as few rows as can each hold theirs within `length`.
std::vector<std::vector<DrawnSpan>> split_into_rows(const std::vector<DrawnSpan>& spans,
                                                    std::int64_t length) {
  std::int64_t total = 0;
  for (const DrawnSpan& span : spans) total += span.length;
  std::vector<std::vector<DrawnSpan>> rows;
  std::multimap<std::int64_t, std::size_t> row_by_load;
  for (const DrawnSpan& span : spans) {
    std::int64_t load = span.length;
    std::size_t row = rows.size();
    if (std::ssize(rows) > (total - 1) / length && row_by_load.begin()->first + load <= length) {
      const auto emptiest = row_by_load.extract(row_by_load.begin());
      load += emptiest.key();
      row = emptiest.mapped();
    } else {
      rows.emplace_back();
    }
    rows[row].push_back(span);
    row_by_load.emplace(load, row);
  }
  return rows;
}

/// Delays each span until the previous one ends, and then moves those back that pass `end`.
void remove_overlaps(std::vector<DrawnSpan>& spans, std::int64_t end) {
  for (std::size_t i = 1; i < spans.size(); ++i)
    spans[i].start = std::max(spans[i].start, spans[i - 1].start + spans[i - 1].length);
  for (DrawnSpan& span : std::views::reverse(spans))
    end = span.start = std::min(span.start, end - span.length);
}

}  // namespace

OutputGenerator summed_track_events(TimeChart& chart, const TraceLayout& layout,
                                    PanelTracks& tracks, CallTree& tree) {
  std::set<ProcessIndex> processes;
  for (const ThreadIndex thread : tracks.summed_threads())
    processes.insert(chart.profile()[thread].process);
  const std::int64_t start = layout.time(chart.bounds().start);
  const std::int64_t end = std::max(layout.time(chart.bounds().end), start + 1);
  tree.clear();
  std::vector<std::vector<DrawnSpan>> rows = split_into_rows(
      spans_under_process_names(chart, layout, tracks.summed_threads(), tree), end - start);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    remove_overlaps(rows[i], end);
    std::string title = fmt::format("{} other {}", processes.size(),
                                    processes.size() == 1 ? "process" : "processes");
    if (rows.size() > 1) title += fmt::format(" ({} of {})", i + 1, rows.size());
    OutputGenerator part = drawn_thread_events(
        thread_of_spans(tracks.add_track(std::nullopt, title), rows[i]), tree.nodes(), start);
    while (auto event = part.next()) co_yield std::move(*event);
  }
}

}  // namespace stackwire
