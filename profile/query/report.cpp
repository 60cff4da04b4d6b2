#include "profile/query/report.h"

#include <algorithm>
#include <tuple>

#include "profile/query/wait_ranking.h"

namespace stackwire {
namespace {

constexpr DiagnosticKind kThreadsInOtherMetric{
    "threads_in_other_metric",
    "Some threads are missing from the totals of {}, because they were sampled only in {}."};

std::vector<Report::FunctionRow> function_rows(const Profile& profile, std::span<const Cost> self) {
  FunctionRows table = rows_by_function(profile);
  const std::vector<SelfAndTotal> costs = row_costs(profile, self, table);
  std::vector<Report::FunctionRow> rows;
  for (std::size_t i = 0; i < costs.size(); ++i) {
    if (costs[i].total.is_zero()) continue;
    rows.push_back({std::move(table.rows[i]), costs[i].self, costs[i].total});
  }
  const auto rank = [](const Report::FunctionRow& row) {
    const Function& function = row.function;
    return std::tuple(-row.self.amount, -row.total.amount,
                      std::tie(function.name, function.url, function.line, function.column));
  };
  std::ranges::stable_sort(rows, {}, rank);
  return rows;
}

/// The sums that a report needs from the samples.
struct SampleSums {
  std::vector<Cost> of_stack;
  std::vector<std::uint64_t> of_label_set;
  std::uint64_t repaired = 0;
  TimeRange sampled{Timestamp::max(), Timestamp::min()};

  /// Returns the cost of the thread. Most streams have neither labels nor repairs, and a loop that
  /// does not ask for them is several times as fast.
  [[gnu::flatten]] Cost add(const Selection& selection, ThreadIndex thread) {
    Cost own;
    // Local copies stay in registers.
    TimeRange range{Timestamp::max(), Timestamp::min()};
    Cost* const costs = of_stack.data();
    selection.for_each_sample(thread, [&](const Sample& sample) {
      const Cost cost = cost_of(sample);
      own += cost;
      costs[index_of(sample.stack)] += cost;
      if (sample.count == 0) return;
      if (range.start == Timestamp::max()) range.start = sample.time;
      range.end = sample.time;
    });
    sampled = {std::min(sampled.start, range.start), std::max(sampled.end, range.end)};
    if (selection.profile()[thread].samples(selection.metric_id()).are_plain() &&
        selection.is_stream(thread, selection.metric_id()))
      return own;
    selection.for_each_sample(thread, [&](const Sample& sample) {
      of_label_set[index_of(sample.labels)] += sample.count;
      if (sample.repaired) repaired += sample.count;
    });
    return own;
  }
};

std::optional<Report::Scheduling> scheduling_of(const Selection& selection, ThreadIndex thread) {
  const std::optional<TimeRange> watched = selection.watched(thread);
  if (!watched) return std::nullopt;
  Report::Scheduling scheduling{.running = watched->length()};
  for (const Wait& wait : selection.waits(thread)) {
    (wait.kind == WaitKind::blocked ? scheduling.blocked : scheduling.preempted) +=
        wait.time.length();
    scheduling.running -= wait.time.length();
  }
  scheduling.stopped =
      std::min(selection.profile()[thread].stopped_in(*watched), scheduling.running);
  scheduling.running -= scheduling.stopped;
  return scheduling;
}

Report::TagCounts count_tags(const Profile& profile, const std::vector<std::uint64_t>& of_label_set,
                             std::string_view key) {
  Report::TagCounts counts;
  for (std::size_t set = 1; set < of_label_set.size(); ++set) {
    if (of_label_set[set] == 0) continue;
    const std::string tag = profile.label_value(LabelSetId(set), key);
    if (!tag.empty()) counts[tag] += of_label_set[set];
  }
  return counts;
}

std::uint64_t count_truncated(const Profile& profile, std::span<const Cost> self) {
  std::uint64_t count = 0;
  std::vector<bool> is_truncated(self.size());
  for (std::size_t i = 1; i < self.size(); ++i) {
    const StackId caller = profile.stacks[i].caller;
    is_truncated[i] = caller == StackId::idle
                          ? view(profile[profile.function_of(StackId(i))]) == kTruncatedFunction
                          : is_truncated[index_of(caller)];
    if (is_truncated[i]) count += self[i].samples;
  }
  return count;
}

std::vector<Report::Peak> peaks_of(const Selection& selection) {
  std::vector<Report::Peak> peaks;
  for (const Counter& counter : selection.counters()) {
    if (counter.readings.empty()) continue;
    const Process& process = selection.profile()[counter.process];
    peaks.push_back({process.pid, process.title(), counter.name, counter.unit,
                     std::ranges::max(counter.readings, {}, &Counter::Reading::value).value});
  }
  return peaks;
}

/// Sources that measure different things are never added up, so a report may leave some out.
void warn_of_unshown_threads(const Selection& selection, Report& report) {
  for (const MetricId other : selection.kept_metrics()) {
    if (selection.profile()[other].overlaps()) continue;
    const bool is_only_one = std::ranges::any_of(selection.threads(), [&](ThreadIndex index) {
      const Thread& thread = selection.profile()[index];
      return thread.samples(selection.metric_id()).empty() && !thread.samples(other).empty();
    });
    if (!is_only_one || selection.profile().pprof) continue;
    report.diagnostics.push_back(
        kThreadsInOtherMetric(report.metric.name, selection.profile()[other].name));
  }
}

}  // namespace

void sort_by_total(Report& report) {
  const auto total_of_row = [](const auto& row) { return row.total.amount; };
  std::ranges::stable_sort(report.functions, std::greater(), total_of_row);
  std::ranges::stable_sort(report.groups, std::greater(), total_of_row);
}

Report make_report(const Selection& selection, const CallQuestions& questions) {
  const Profile& profile = selection.profile();
  Report report{
      .format = profile.format,
      .metric = selection.metric(),
      .losses = profile.losses,
      .diagnostics = without_minor_losses(selection.diagnostics(), profile.losses,
                                          profile.losses.empty() ? 0 : profile.sample_count())};
  SampleSums sums{std::vector<Cost>(profile.stacks.size()),
                  std::vector<std::uint64_t>(profile.label_sets.size())};
  const auto& [self, samples_of_label_set, repaired, sampled] = sums;
  for (const ThreadIndex index : selection.threads()) {
    const Cost own = sums.add(selection, index);
    const Thread& thread = profile[index];
    const Process& process = profile[thread.process];
    report.threads.push_back({process.pid, thread.tid, process.name, thread.name, own.samples,
                              own.amount, scheduling_of(selection, index), process.title(),
                              process.cgroup, process.container()});
    report.samples += own.samples;
    report.total += own.amount;
  }
  report.repaired = repaired;
  if (sampled.start < sampled.end) report.span = sampled.length();
  report.rate = measured_rate(report.metric, report.samples, report.total);
  if (report.samples == 0 && report.total > 0) report.span = selection.bounds().length();
  for (std::size_t i = 0; i < profile.metrics.size(); ++i) {
    const bool is_shown = MetricId(i) == selection.metric_id();
    report.metrics.emplace_back(profile.metrics[i],
                                is_shown ? report.total : total_of(selection, MetricId(i)));
  }
  report.vm_tags = count_tags(profile, samples_of_label_set, kVmTagKey);
  report.user_tags = count_tags(profile, samples_of_label_set, kUserTagKey);
  report.truncated = count_truncated(profile, self);
  report.functions = function_rows(profile, self);
  report.calls = answer_calls(profile, self, questions);
  if (questions.waits || report.is_about_waits()) {
    report.waits =
        ranked_waits(selection, !report.metric.overlaps(), report.metric.name != kWaitMetric);
  }
  if (questions.stalls) report.stalls = longest_stalls(selection);
  if (questions.summary) {
    report.summary = make_summary(selection, self, questions.own_paths);
    report.memory = summarize_memory(selection, questions.own_paths);
  }
  report.peaks = peaks_of(selection);
  report.length = selection.bounds().length();
  warn_of_unshown_threads(selection, report);
  return report;
}

}  // namespace stackwire
