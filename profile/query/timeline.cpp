#include "profile/query/timeline.h"

#include <cmath>
#include <functional>
#include <map>
#include <vector>

#include "profile/query/thread_ids.h"
#include "profile/query/totals.h"

namespace stackwire {
namespace {

constexpr std::size_t kMostMarkerTracks = 8;
constexpr std::size_t kMostCounters = 8;

/// The amounts of a process or a thread.
struct StripSums {
  std::int64_t total = 0;
  std::int64_t waited = 0;
  /// The amounts in each column. They are empty unless the strip is drawn.
  std::vector<std::int64_t> running, waiting;
};

/// The indexes of the `most` busiest strips among `candidates`, the busiest first.
std::vector<std::size_t> busiest(std::vector<std::size_t> candidates,
                                 const std::vector<StripSums>& strips, std::size_t most) {
  std::ranges::stable_sort(candidates, std::greater(), [&](std::size_t i) {
    return std::pair(strips[i].total, strips[i].waited);
  });
  candidates.resize(std::min(candidates.size(), most));
  return candidates;
}

/// Each value in percent of `full`, rounded up so that a short burst is still seen.
TimelineView::Heights heights_of(const std::vector<std::int64_t>& values, std::int64_t full) {
  TimelineView::Heights heights;
  for (const std::int64_t value : values) {
    const double share =
        static_cast<double>(value) / static_cast<double>(std::max<std::int64_t>(full, 1));
    heights.push_back(std::lround(std::clamp(std::ceil(100 * share), 0.0, 100.0)));
  }
  return heights;
}

class StripChart {
 public:
  StripChart(const Selection& selection, const TimelineOptions& options)
      : selection_(selection),
        profile_(selection.profile()),
        columns_(selection.bounds(), profile_.clock == Clock::none ? 1 : options.columns),
        waits_(profile_.find_metric(kWaitMetric)),
        // Waits are drawn in any case, so with them as the metric the strips show the usual one.
        metric_(selection.metric_id() == waits_ ? profile_.default_metric()
                                                : selection.metric_id()),
        processes_(profile_.processes.size()),
        threads_(profile_.threads.size()),
        thread_counts_(processes_.size()) {
    choose_strips(options.strips);
    for (const ThreadIndex thread : selection.threads()) {
      spread(thread, metric_, &StripSums::running);
      if (has_waits(thread)) spread(thread, *waits_, &StripSums::waiting);
    }
  }

  [[nodiscard]] TimelineView timeline() const {
    TimelineView result{.metric = profile_[metric_],
                        .total = total_,
                        .timed = profile_.clock != Clock::none,
                        .from = since_start(selection_.bounds().start),
                        .to = since_start(selection_.bounds().end),
                        .column_width = columns_.width(),
                        .process_count = processes_.size() - std::ranges::count(thread_counts_, 0),
                        .thread_count = selection_.threads().size(),
                        .tracks = marker_tracks(),
                        .counters = counter_strips()};
    for (const std::size_t process : drawn_processes_)
      result.processes.push_back(process_strips(process));
    return result;
  }

 private:
  [[nodiscard]] Duration since_start(Timestamp time) const {
    return std::max(time - profile_.start(), Duration{});
  }
  [[nodiscard]] std::size_t process_of(std::size_t thread) const {
    return index_of(profile_.threads[thread].process);
  }
  [[nodiscard]] bool has_waits(ThreadIndex thread) const {
    return waits_ && waits_ != metric_ && !profile_[thread].waits.empty();
  }

  void choose_strips(std::size_t most) {
    std::vector<std::size_t> threads;
    for (const ThreadIndex index : selection_.threads()) {
      const std::size_t process = process_of(threads.emplace_back(index_of(index)));
      StripSums& thread = threads_[threads.back()];
      thread.total = total_of(selection_, index, metric_);
      if (has_waits(index)) thread.waited = total_of(selection_, index, *waits_);
      processes_[process].total += thread.total;
      processes_[process].waited += thread.waited;
      total_ += thread.total;
      if (thread_counts_[process]++ == 0) drawn_processes_.push_back(process);
    }
    const auto make_room = [this](StripSums& strip) {
      strip.running.resize(columns_.count());
      strip.waiting.resize(columns_.count());
    };
    drawn_processes_ = busiest(drawn_processes_, processes_, most);
    for (const std::size_t process : drawn_processes_) make_room(processes_[process]);
    std::erase_if(threads, [this](std::size_t thread) {
      return processes_[process_of(thread)].running.empty();
    });
    drawn_threads_ = busiest(threads, threads_, most);
    for (const std::size_t thread : drawn_threads_) make_room(threads_[thread]);
  }

  [[gnu::flatten]] void spread(ThreadIndex thread, MetricId metric,
                               std::vector<std::int64_t> StripSums::* part) {
    std::vector<std::int64_t>& of_process = processes_[process_of(index_of(thread))].*part;
    std::vector<std::int64_t>& of_thread = threads_[index_of(thread)].*part;
    if (of_process.empty()) return;
    std::vector<std::int64_t> amounts(columns_.count());
    std::size_t latest = 0;
    selection_.for_each_sample(
        thread, metric, [&, sums = amounts.data(), columns = columns_](const Sample& sample) {
          columns.spread(sample, latest, [sums](std::size_t column, std::int64_t amount) {
            sums[column] += amount;
          });
        });
    std::ranges::transform(of_process, amounts, of_process.begin(), std::plus());
    if (!of_thread.empty()) of_thread = std::move(amounts);
  }

  /// A full strip is one core, or the most cores that the process uses. Other metrics than time
  /// have no natural maximum, so their highest column is full.
  [[nodiscard]] TimelineView::Strip strip_of(std::string id, std::string name,
                                             const StripSums& strip, std::size_t threads) const {
    const std::int64_t width = columns_.width().count();
    const std::int64_t highest = std::max<std::int64_t>(std::ranges::max(strip.running), 1);
    const std::int64_t full =
        profile_[metric_].is_on_timeline()
            ? width * std::clamp<std::int64_t>((highest + width / 2) / width, 1,
                                               static_cast<std::int64_t>(threads))
            : highest;
    return {std::move(id),
            std::move(name),
            strip.total,
            Duration(strip.waited),
            full,
            heights_of(strip.running, full),
            heights_of(strip.waiting, width * static_cast<std::int64_t>(threads))};
  }

  [[nodiscard]] TimelineView::ProcessStrips process_strips(std::size_t process) const {
    TimelineView::ProcessStrips strips{
        strip_of(ids_.of(ProcessIndex(process)), profile_.processes[process].title(),
                 processes_[process], thread_counts_[process]),
        thread_counts_[process]};
    for (const std::size_t i : drawn_threads_) {
      if (process_of(i) != process) continue;
      const Thread& thread = profile_.threads[i];
      strips.threads.push_back(strip_of(ids_.of(thread), thread.name, threads_[i], 1));
    }
    return strips;
  }

  /// Of the markers that start in one column of a track, only the longest can be seen.
  [[nodiscard]] std::vector<TimelineView::MarkerTrack> marker_tracks() const {
    const std::vector<Marker> markers = selection_.markers();
    std::map<std::string_view, std::map<std::size_t, const Marker*>> tracks;
    for (const Marker& marker : markers) {
      if (tracks.size() == kMostMarkerTracks && !tracks.contains(marker.track)) continue;
      const Marker*& longest = tracks[marker.track][columns_.at(marker.time.start)];
      if (longest == nullptr || longest->time.length() < marker.time.length()) longest = &marker;
    }
    std::vector<TimelineView::MarkerTrack> drawn;
    for (const auto& [name, by_column] : tracks) {
      drawn.push_back({std::string(name)});
      for (const auto& [column, marker] : by_column) {
        drawn.back().markers.push_back(
            {marker->name, since_start(marker->time.start), since_start(marker->time.end)});
      }
    }
    return drawn;
  }

  /// A column has the highest reading in it, or else the last one before it.
  [[nodiscard]] TimelineView::CounterStrip counter_strip(const Counter& counter) const {
    std::vector<std::int64_t> values(columns_.count());
    std::size_t unfilled = 0;
    std::int64_t latest = 0;
    const TimeRange bounds = selection_.bounds();
    for (const auto& [time, value] : counter.readings) {
      if (time < bounds.start) {
        latest = value;
        continue;
      }
      const std::size_t column = time > bounds.end ? values.size() : columns_.at(time);
      for (; unfilled < column; ++unfilled) values[unfilled] = latest;
      if (column == values.size()) break;
      unfilled = column + 1;
      values[column] = std::max(values[column], latest = value);
    }
    const std::int64_t peak = std::ranges::max(values);
    return {ids_.of(counter.process), counter.name, counter.unit, peak, heights_of(values, peak)};
  }

  /// Adds a strip for the process's live heap or mapped memory, if it has such blocks.
  void add_heap_strip(std::vector<TimelineView::CounterStrip>& strips, std::size_t process,
                      BlockKind kind) const {
    std::vector<ThreadIndex> threads = selection_.threads();
    std::erase_if(threads, [&](ThreadIndex each) { return process_of(index_of(each)) != process; });
    const std::vector<HeapStep> steps = selection_.heap_over_time(kind, threads);
    if (steps.empty()) return;
    const bool is_heap = kind == BlockKind::heap;
    Counter level{ProcessIndex(process), is_heap ? "live heap" : "mapped memory", Unit::bytes};
    for (const auto& [time, bytes] : steps) level.readings.push_back({time, bytes});
    // The last step holds until the end.
    level.readings.push_back({Timestamp::max(), 0});
    strips.emplace_back(counter_strip(level)).metric =
        is_heap ? kInuseSpaceMetric : kMappedSpaceMetric;
  }

  [[nodiscard]] std::vector<TimelineView::CounterStrip> counter_strips() const {
    // Readings outside the range are needed too: they say what holds at its edges.
    const auto is_in_range = [bounds = selection_.bounds()](const Counter& counter) {
      return !counter.readings.empty() && counter.readings.front().time <= bounds.end &&
             counter.readings.back().time >= bounds.start;
    };
    std::vector<TimelineView::CounterStrip> strips;
    std::size_t counters = 0;
    for (const std::size_t process : drawn_processes_) {
      for (const Counter& counter : profile_.counters) {
        if (index_of(counter.process) == process && is_in_range(counter) &&
            counters++ < kMostCounters)
          strips.push_back(counter_strip(counter));
      }
      for (const BlockKind kind : {BlockKind::heap, BlockKind::mapping})
        add_heap_strip(strips, process, kind);
    }
    return strips;
  }

  const Selection& selection_;
  const Profile& profile_;
  ThreadIds ids_{profile_};
  Columns columns_;
  std::optional<MetricId> waits_;
  MetricId metric_;
  std::int64_t total_ = 0;
  /// Processes, threads and thread counts are indexed as in the profile.
  std::vector<StripSums> processes_, threads_;
  std::vector<std::size_t> thread_counts_;
  /// The busiest first.
  std::vector<std::size_t> drawn_processes_, drawn_threads_;
};

}  // namespace

Columns::Columns(TimeRange bounds, std::size_t most)
    : start_(bounds.start),
      width_(std::chrono::floor<std::chrono::microseconds>(bounds.length() /
                                                           static_cast<Duration::rep>(most)) +
             std::chrono::microseconds(1)),
      count_(bounds.length() / width_ + 1) {}

TimelineView make_timeline(const Selection& selection, const TimelineOptions& options) {
  return StripChart(selection, options).timeline();
}

}  // namespace stackwire
