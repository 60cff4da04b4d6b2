#include "profile/query/measures.h"

#include <algorithm>
#include <array>

#include "profile/model/counter_names.h"
#include "profile/query/totals.h"

namespace stackwire {
namespace {

Measurement elapsed_measurement(Duration elapsed, Duration resolution) {
  return {MeasureKind::elapsed, std::string(kWallMetric), Unit::nanoseconds, elapsed.count(),
          resolution.count()};
}

Measurement peak_measurement(std::int64_t bytes) {
  // The kernel counts pages in batches, and maps more or fewer pages of a library from run to run.
  constexpr std::int64_t kResolution = 1 << 20;
  return {MeasureKind::peak, "peak_memory", Unit::bytes, bytes, kResolution};
}

/// Measures wall time by the threads' lifetimes, which are exact. The recording's bounds also
/// include the delay in noticing that the program ended.
Measurement elapsed_in(const Selection& run) {
  using std::chrono::milliseconds;
  std::optional<TimeRange> life;
  for (const ThreadIndex thread : run.threads()) {
    const std::optional<TimeRange> watched = run.watched(thread);
    if (!watched) continue;
    life = TimeRange{std::min(watched->start, life.value_or(*watched).start),
                     std::max(watched->end, life.value_or(*watched).end)};
  }
  return life ? elapsed_measurement(life->length(), milliseconds(5))
              : elapsed_measurement(run.bounds().length(), milliseconds(20));
}

std::int64_t highest_resident_memory(const Selection& run) {
  std::int64_t peak = 0;
  for (const Counter& counter : run.counters()) {
    if (counter.name != kResidentCounter) continue;
    for (const Counter::Reading& reading : counter.readings) peak = std::max(peak, reading.value);
  }
  return peak;
}

Measurement total_measurement(const Selection& run, MetricId id) {
  // Starting a program under a sampler costs a few milliseconds, which vary.
  constexpr Duration kLiveResolution = std::chrono::milliseconds(5);
  const Metric& metric = run.profile()[id];
  const bool is_live_time = metric.is_time() && !run.profile().counters.empty();
  return {MeasureKind::total, metric.name, metric.unit, total_of(run, id),
          is_live_time ? kLiveResolution.count() : 0};
}

/// The run's measurement that corresponds to `wanted`. Two formats may use different names for
/// their total.
const Measurement* counterpart_of(const Measurement& wanted, const Measurements& run) {
  const auto found = std::ranges::find_if(run, [&](const Measurement& other) {
    return other.kind == wanted.kind && other.unit == wanted.unit;
  });
  return found != run.end() && found->amount > 0 ? &*found : nullptr;
}

}  // namespace

Measurements measurements_of(Duration elapsed, Duration cpu_time, std::int64_t peak_bytes) {
  // Starting a process takes about this long.
  constexpr Duration kResolution = std::chrono::milliseconds(1);
  return {elapsed_measurement(elapsed, kResolution),
          {MeasureKind::total, std::string(kCpuMetric), Unit::nanoseconds,
           std::max<std::int64_t>(cpu_time.count(), 1), kResolution.count()},
          peak_measurement(peak_bytes)};
}

Measurements measurements_of(const Selection& run, const Filter& filter) {
  Measurement total = total_measurement(run, run.metric_id());
  if (asks_for_one_total(filter)) return {total};
  const Profile& profile = run.profile();
  Measurements all;
  const std::optional<MetricId> cpu = profile.find_metric(kCpuMetric);
  if (profile.clock != Clock::none && (total.unit == Unit::nanoseconds || cpu)) {
    all.push_back(elapsed_in(run));
    // Samples of the metric `wall` leave idleness out, and add the threads up.
    if (total.name == kWallMetric) total.name = "busy";
  }
  all.push_back(total);
  if (cpu && total.unit != Unit::nanoseconds) all.push_back(total_measurement(run, *cpu));
  Measurement& peak = all.emplace_back(peak_measurement(highest_resident_memory(run)));
  // At exit, a smaller peak cannot be distinguished from the launcher's, so the readings may miss
  // it.
  constexpr std::int64_t kSmallestExactPeak = 5 << 20;
  if (peak.amount < kSmallestExactPeak) peak.resolution = kSmallestExactPeak;
  return all;
}

bool asks_for_one_total(const Filter& filter) {
  return !filter.metric.empty() || filter.from || filter.to || !filter.labels.empty() ||
         !filter.threads.empty() || !filter.processes.empty() || !filter.cgroups.empty() ||
         !filter.focus.empty() || !filter.ignore.empty() || !filter.focus_library.empty() ||
         !filter.focus_ids.empty();
}

Verdict Assessment::verdict() const {
  for (const Verdict verdict : {Verdict::slower, Verdict::unsure, Verdict::faster, Verdict::same}) {
    const auto has_it = [verdict](const Measure& m) { return m.judgement.verdict == verdict; };
    if (std::ranges::any_of(measures, has_it)) return verdict;
  }
  return Verdict::unsure;
}

const Measure* Assessment::find(MeasureKind kind) const {
  const auto found = std::ranges::find(measures, kind, &Measure::kind);
  return found == measures.end() ? nullptr : &*found;
}

std::vector<const Measure*> Assessment::regressions() const {
  std::vector<const Measure*> found;
  for (const Measure& measure : measures) {
    if (measure.judgement.verdict == Verdict::slower && measure.judgement.change > limit)
      found.push_back(&measure);
  }
  return found;
}

std::size_t Assessment::runs_needed() const {
  std::size_t most = 0;
  for (const Measure& measure : measures) most = std::max(most, measure.judgement.runs_needed);
  return most;
}

bool Assessment::is_settled(bool is_gate) const {
  bool is_all_decided = true;
  for (const Measure& measure : measures) {
    const Judgement& judgement = measure.judgement;
    if (!judgement.interval || judgement.verdict == Verdict::unsure) {
      is_all_decided = false;
    } else if (judgement.verdict == Verdict::slower) {
      // One measure that is worse decides the comparison, whatever the others turn out to be.
      if (!is_gate || judgement.interval->first > limit) return true;
      is_all_decided &= judgement.interval->second <= limit;
    }
  }
  return is_all_decided;
}

Assessment assess(std::span<const Measurements> before, std::span<const Measurements> after,
                  TestKind test, double limit) {
  struct Series {
    Measurement first;
    std::array<std::vector<double>, 2> amounts;
  };
  std::vector<Series> complete;
  for (const Measurement& wanted : after.front()) {
    Series series{wanted};
    const auto collect = [&](std::span<const Measurements> runs, std::vector<double>& amounts) {
      for (const Measurements& run : runs) {
        const Measurement* found = counterpart_of(wanted, run);
        if (found == nullptr) return false;
        amounts.push_back(static_cast<double>(found->amount));
        series.first.resolution = std::max(series.first.resolution, found->resolution);
      }
      return true;
    };
    if (collect(before, series.amounts[0]) && collect(after, series.amounts[1]))
      complete.push_back(std::move(series));
  }
  Assessment assessment{test, limit, before.size(), after.size()};
  for (const auto& [first, amounts] : complete) {
    const JudgingRule rule{test, limit, (1 - kConfidence) / static_cast<double>(complete.size()),
                           static_cast<double>(first.resolution)};
    assessment.measures.push_back(
        {first.kind, first.name, first.unit, judge(amounts[0], amounts[1], rule)});
  }
  return assessment;
}

}  // namespace stackwire
