#include "profile/query/time_chart.h"

#include <fmt/core.h>

#include <cmath>
#include <set>

#include "profile/base/scanning.h"

namespace stackwire {
namespace {

constexpr DiagnosticKind kAxisNotCpuTime{"axis_not_cpu_time", "{}{}, not CPU time."};
constexpr DiagnosticKind kAxisNotTime{
    "axis_not_time",
    "This format can only show time, so read widths as {}. Samples are placed one after another, "
    "not at their real times."};

constexpr std::int64_t kNanosecondsInMillisecond = 1'000'000;

}  // namespace

TimeChart::TimeChart(const Selection& selection)
    : selection_(selection), bounds_(selection.bounds()) {
  if (!shows_real_time()) choose_scale();
}

/// Viewers count in microseconds. A chart of 10 to 100 s leaves room for the smallest samples.
void TimeChart::choose_scale() {
  constexpr std::int64_t kMostMilliseconds = 100'000;
  std::int64_t largest = 0;
  for (const ThreadIndex thread : selection_.threads()) {
    std::int64_t sum = 0;
    selection_.for_each_sample(
        thread, [&](const Sample& sample) { sum += std::max<std::int64_t>(sample.weight(), 0); });
    largest = std::max(largest, sum);
  }
  if (selection_.metric().is_time()) amount_in_a_millisecond_ = kNanosecondsInMillisecond;
  while (largest / amount_in_a_millisecond_ > kMostMilliseconds) amount_in_a_millisecond_ *= 10;
  bounds_.end = std::max(bounds_.end, bounds_.start + length_of(largest));
}

Duration TimeChart::length_of(std::int64_t amount) const {
  const std::chrono::duration<double, std::milli> length(
      static_cast<double>(amount) / static_cast<double>(amount_in_a_millisecond_));
  return std::chrono::round<Duration>(length);
}

const Samples& TimeChart::samples(ThreadIndex thread) {
  const MetricId metric = metric_of(thread);
  if (shows_real_time() && selection_.keeps_all_samples() && selection_.is_stream(thread, metric))
    return profile()[thread].samples(metric);
  drawn_ = {};
  std::int64_t sum = 0;
  selection_.for_each_sample(thread, metric, [&](Sample sample) {
    if (!shows_real_time()) {
      if (sample.weight() <= 0) return;
      // Both edges are rounded from running sums, so rounding errors do not add up.
      sample.time = bounds_.start + length_of(sum);
      sum += sample.weight();
      sample.duration = bounds_.start + length_of(sum) - sample.time;
    }
    drawn_.push_back(sample);
  });
  return drawn_;
}

std::string TimeChart::scale_of(ThreadIndex thread) const {
  const Metric& metric = profile()[metric_of(thread)];
  if (metric.overlaps())
    return fmt::format("1 ms = {} ms of {}", amount_in_a_millisecond_ / kNanosecondsInMillisecond,
                       metric.name);
  if (metric.is_time()) {
    std::string_view time = metric.name;
    take_suffix(time, kDuplicateSuffix);
    const bool is_plain =
        time == kCpuMetric || (time == kWallMetric && !profile().find_metric(kCpuMetric));
    return is_plain ? "" : fmt::format("{} time", time);
  }
  const std::string_view bytes = amount_in_a_millisecond_ == 1 ? "byte of " : "bytes of ";
  return fmt::format("1 ms = {} {}{}", amount_in_a_millisecond_,
                     metric.unit == Unit::bytes ? bytes : "", metric.name);
}

Diagnostics TimeChart::legend() const {
  std::set<std::string> scales;
  for (const ThreadIndex thread : selection_.threads()) scales.insert(scale_of(thread));
  Diagnostics diagnostics;
  for (const std::string& scale : scales) {
    if (scale.empty()) continue;
    diagnostics.push_back(shows_real_time()
                              ? kAxisNotCpuTime(scales.size() > 1
                                                    ? "Some threads, as their names say, show "
                                                    : "The timeline shows ",
                                                scale)
                              : kAxisNotTime(scale));
  }
  return diagnostics;
}

Diagnostics TimeChart::notices() const {
  Diagnostics diagnostics = legend();
  for (Diagnostic& notice : selection_.notices()) diagnostics.push_back(std::move(notice));
  return diagnostics;
}

}  // namespace stackwire
