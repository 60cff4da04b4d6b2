#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <span>

#include "profile/model/heap_history.h"
#include "profile/query/filter.h"

namespace stackwire {

/// The part of a finished profile that passes a filter. Reports, diffs and writers all read a
/// profile through one, so they all have the same filters.
///
/// Like a `std::string_view`, it must not outlive the profile, which it copies only to hide frames.
/// It caches results, so one selection must not be used by two threads at once.
class Selection {
 public:
  /// Throws `Error` if the profile has no such metric, or a regular expression is malformed.
  // NOLINTNEXTLINE(google-explicit-constructor): a whole profile is a selection of itself.
  Selection(const Profile& profile, const Filter& filter = {});

  [[nodiscard]] const Profile& profile() const { return *profile_; }

  /// The metric that is shown, and its description.
  [[nodiscard]] MetricId metric_id() const { return metric_; }
  [[nodiscard]] const Metric& metric() const { return profile()[metric_]; }
  /// The metric in which a timeline draws the thread. Unless the filter named a metric, a thread
  /// without samples of the default one is drawn in another time metric that it has.
  [[nodiscard]] MetricId metric_of(ThreadIndex thread) const;
  /// The threads that totals leave out because they were measured in another time metric, as one
  /// selection for each such metric. Threads that were sampled twice are already in the totals, and
  /// are not included.
  [[nodiscard]] std::vector<Selection> threads_in_other_metrics() const;
  /// The metrics to write to a format that holds several: the one that the filter named, or else
  /// all.
  [[nodiscard]] std::vector<MetricId> kept_metrics() const;

  [[nodiscard]] TimeRange bounds() const { return bounds_; }
  /// In the profile's order.
  [[nodiscard]] const std::vector<ThreadIndex>& threads() const { return threads_; }
  /// Whether every selected thread keeps all of its samples, unclipped.
  [[nodiscard]] bool keeps_all_samples() const {
    return !window_ && kept_label_sets_.empty() && kept_stacks_.empty();
  }

  [[nodiscard]] bool is_whole() const {
    return keeps_all_samples() && !metric_was_named_ && !without_hidden_ &&
           threads_.size() == profile().threads.size();
  }

  /// Whether the sample's labels and stack pass the filter.
  [[nodiscard]] bool passes(const Sample& sample) const {
    return (kept_label_sets_.empty() || kept_label_sets_[index_of(sample.labels)]) &&
           (kept_stacks_.empty() || kept_stacks_[index_of(sample.stack)]);
  }
  /// Whether the thread's samples of this metric are its waits, and not one of its streams.
  [[nodiscard]] bool is_given_by_waits(ThreadIndex thread, MetricId metric) const {
    return !profile()[thread].waits.empty() && profile()[metric].name == kWaitMetric;
  }
  /// Whether the thread's samples of this metric are sums of its blocks.
  [[nodiscard]] bool is_given_by_blocks(ThreadIndex thread, MetricId metric) const {
    return !profile()[thread].blocks.empty() && is_block_metric(profile()[metric].name);
  }
  /// Whether the thread's samples of this metric are those of `Thread::samples`.
  [[nodiscard]] bool is_stream(ThreadIndex thread, MetricId metric) const {
    return !is_given_by_waits(thread, metric) && !is_given_by_blocks(thread, metric);
  }

  /// Calls `visit` with each sample that passes, in time order and cut to the bounds.
  /// A caller that only adds up should be `[[gnu::flatten]]`, so that it reads no other column.
  void for_each_sample(ThreadIndex thread, MetricId metric, const auto& visit) const {
    if (is_given_by_waits(thread, metric)) {
      for (const Wait& wait : waits(thread)) {
        if (passes(wait.as_sample())) visit(wait.as_sample());
      }
      return;
    }
    if (is_given_by_blocks(thread, metric)) {
      for (const Block& block : blocks_of_metric(thread, metric)) {
        visit(Sample{.time = std::max(block.allocated, bounds_.start),
                     .stack = block.stack,
                     .count = static_cast<std::uint64_t>(std::max<std::int64_t>(block.samples, 0)),
                     .value = block.bytes,
                     .labels = block.labels});
      }
      return;
    }
    const Samples& samples = profile()[thread].samples(metric);
    auto [first, last] = rows_near_window(samples);
    const auto visit_clipped = [&](std::size_t row) {
      const std::optional<Sample> part = clip(samples[row], *window_);
      if (part && passes(*part)) visit(*part);
    };
    if (window_ && profile()[metric].overlaps()) {
      for (std::size_t row = 0; row < last; ++row) visit_clipped(row);
      return;
    }
    // Samples do not overlap, so only the first and the last can reach out of the window.
    if (window_ && first < last) visit_clipped(first++);
    const bool clips_last = window_ && first < last;
    if (clips_last) --last;
    if (kept_label_sets_.empty() && kept_stacks_.empty()) {
      for (std::size_t row = first; row < last; ++row) visit(samples[row]);
    } else {
      for (std::size_t row = first; row < last; ++row) {
        if (const Sample sample = samples[row]; passes(sample)) visit(sample);
      }
    }
    if (clips_last) visit_clipped(last);
  }
  void for_each_sample(ThreadIndex thread, const auto& visit) const {
    for_each_sample(thread, metric_, visit);
  }

  /// Waits, watched ranges, markers and counters are clipped to the bounds. Markers and counters of
  /// threads that are not selected are left out.
  [[nodiscard]] std::vector<Wait> waits(ThreadIndex thread) const;
  [[nodiscard]] std::optional<TimeRange> watched(ThreadIndex thread) const;
  [[nodiscard]] std::vector<Marker> markers() const;
  [[nodiscard]] std::vector<Counter> counters() const;

  /// The thread's blocks that pass the filter, clipped to the window.
  [[nodiscard]] std::vector<Block> blocks(ThreadIndex thread) const;
  /// The thread's blocks that count in a memory metric.
  [[nodiscard]] std::vector<Block> blocks_of_metric(ThreadIndex thread, MetricId metric) const;
  /// The bytes that the selected blocks of `threads` hold over time. Empty if they have none.
  [[nodiscard]] std::vector<HeapStep> heap_over_time(BlockKind kind,
                                                     std::span<const ThreadIndex> threads) const;
  /// The moment that `peak_space` describes, or for mappings `mapped_space`.
  [[nodiscard]] HeapStep heap_peak(BlockKind kind = BlockKind::heap) const;

  /// A diagnostic for each part of the filter that found nothing, and then those of the profile.
  [[nodiscard]] Diagnostics diagnostics() const;
  /// The diagnostics, and a warning for each of the profile's losses that matters.
  [[nodiscard]] Diagnostics notices() const;

  /// Copies the selected data into a new profile, for a caller that must modify it or outlive the
  /// original.
  [[nodiscard]] Profile copy() const;

 private:
  void hide_frames(const Filter& filter);
  void choose_metric(const std::string& name);
  [[nodiscard]] MetricId default_metric() const;
  void choose_window(const Filter& filter);
  void choose_threads(const Filter& filter);
  void choose_labels(const Filter& filter);
  void choose_stacks(const Filter& filter);

  [[nodiscard]] bool passes(ThreadIndex thread) const {
    return std::ranges::binary_search(threads_, thread);
  }
  [[nodiscard]] std::pair<std::size_t, std::size_t> rows_near_window(const Samples& samples) const;
  [[nodiscard]] std::optional<TimeRange> in_window(TimeRange range) const {
    return window_ ? clip(range, *window_) : range;
  }

  const Profile* profile_;
  /// What `profile_` points to if the filter hides frames. Only then is the profile copied.
  std::shared_ptr<const Profile> without_hidden_;
  MetricId metric_{};
  bool metric_was_named_ = false;
  std::optional<TimeRange> window_;
  TimeRange bounds_;
  std::vector<ThreadIndex> threads_;
  /// Which label sets and stacks pass, by id. An empty vector means that all pass.
  std::vector<bool> kept_label_sets_, kept_stacks_;
  /// The peak of each `BlockKind`. Finding one sorts all blocks, so it is done on first use.
  mutable std::array<std::optional<HeapStep>, 2> peaks_;
  Diagnostics filter_diagnostics_;
};

}  // namespace stackwire
