#include "profile/query/selection.h"

#include <map>

#include "profile/model/copy.h"

namespace stackwire {

std::vector<MetricId> Selection::kept_metrics() const {
  if (metric_was_named_) return {metric_};
  std::vector<MetricId> all(profile().metrics.size());
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = MetricId(i);
  return all;
}

MetricId Selection::default_metric() const {
  const MetricId usual = profile().default_metric();
  std::optional<MetricId> other;
  for (const ThreadIndex index : threads_) {
    const Thread& thread = profile()[index];
    if (!thread.samples(usual).empty()) return usual;
    if (const MetricId own = profile().metric_of(thread, usual); own != usual && !other)
      other = own;
  }
  return other.value_or(usual);
}

MetricId Selection::metric_of(ThreadIndex thread) const {
  if (metric_was_named_ || !metric().is_on_timeline()) return metric_;
  return profile().metric_of(profile()[thread], metric_);
}

std::vector<Selection> Selection::threads_in_other_metrics() const {
  std::map<MetricId, std::vector<ThreadIndex>> threads_by_metric;
  for (const ThreadIndex thread : threads_) threads_by_metric[metric_of(thread)].push_back(thread);
  threads_by_metric.erase(metric_);
  std::vector<Selection> others;
  for (auto& [metric, threads] : threads_by_metric) {
    if (profile()[metric].name.ends_with(kDuplicateSuffix)) continue;
    Selection& other = others.emplace_back(*this);
    other.metric_ = metric;
    other.peaks_ = {};
    other.threads_ = std::move(threads);
  }
  return others;
}

std::pair<std::size_t, std::size_t> Selection::rows_near_window(const Samples& samples) const {
  if (!window_) return {0, samples.size()};
  const auto row_at = [&times = samples.times()](Timestamp time) -> std::size_t {
    return std::ranges::lower_bound(times, time) - times.begin();
  };
  // Samples do not overlap, so only the last one before the window can reach into it.
  return {std::max<std::size_t>(row_at(window_->start), 1) - 1, row_at(window_->end)};
}

std::vector<Wait> Selection::waits(ThreadIndex thread) const {
  if (!window_) return profile()[thread].waits;
  std::vector<Wait> inside;
  for (const Wait& wait : profile()[thread].waits) {
    if (const std::optional<Wait> part = wait.part_in(*window_)) inside.push_back(*part);
  }
  return inside;
}

std::optional<TimeRange> Selection::watched(ThreadIndex thread) const {
  const std::optional<TimeRange>& whole = profile()[thread].watched;
  return whole ? in_window(*whole) : std::nullopt;
}

std::vector<Marker> Selection::markers() const {
  std::vector<Marker> inside;
  for (const Marker& marker : profile().markers) {
    const std::optional<TimeRange> time = in_window(marker.time);
    if (time && (!marker.thread || passes(*marker.thread))) {
      inside.push_back({marker.name, marker.track, *time, marker.thread});
    }
  }
  return inside;
}

std::vector<Counter> Selection::counters() const {
  std::vector<bool> has_thread(profile().processes.size(),
                               threads_.size() == profile().threads.size());
  for (const ThreadIndex thread : threads_) has_thread[index_of(profile()[thread].process)] = true;
  std::vector<Counter> inside;
  for (Counter counter : profile().counters) {
    std::erase_if(counter.readings, [&](const Counter::Reading& reading) {
      return window_ && !window_->contains(reading.time);
    });
    if (has_thread[index_of(counter.process)] && !counter.readings.empty()) {
      inside.push_back(std::move(counter));
    }
  }
  return inside;
}

Diagnostics Selection::diagnostics() const {
  Diagnostics all = filter_diagnostics_;
  all.insert(all.end(), profile().diagnostics.begin(), profile().diagnostics.end());
  return all;
}

Diagnostics Selection::notices() const {
  Diagnostics all = filter_diagnostics_;
  for (Diagnostic& notice : profile().notices()) all.push_back(std::move(notice));
  return all;
}

Profile Selection::copy() const {
  ProfileBuilder builder = builder_like(profile());
  for (const Diagnostic& diagnostic : filter_diagnostics_) builder.warn(diagnostic);
  copy_into(builder, profile(),
            {.window = window_,
             .processes_apart = true,
             .only_metric = metric_was_named_ ? std::optional(metric_) : std::nullopt,
             .keep_thread = [this](ThreadIndex thread) { return passes(thread); },
             .keep = [this](const Sample& sample) { return passes(sample); }});
  return std::move(builder).finish();
}

}  // namespace stackwire
