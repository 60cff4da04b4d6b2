#include "profile/query/comparison.h"

#include <algorithm>
#include <cmath>

#include "profile/model/waits.h"

namespace stackwire {
namespace {

Verdict verdict_of(const Measure* measure) {
  return measure == nullptr ? Verdict::unsure : measure->judgement.verdict;
}

bool has_changed(const Measure* measure) {
  return verdict_of(measure) == Verdict::slower || verdict_of(measure) == Verdict::faster;
}

/// Whether wall time changed much more than CPU time did.
bool waits_have_changed(const Assessment& assessment) {
  const Measure* elapsed = assessment.find(MeasureKind::elapsed);
  const Measure* total = assessment.find(MeasureKind::total);
  if (!has_changed(elapsed)) return false;
  if (verdict_of(total) != verdict_of(elapsed)) return true;
  return std::abs(total->judgement.after - total->judgement.before) <
         std::abs(elapsed->judgement.after - elapsed->judgement.before) / 2;
}

/// Preemption is left out, because it says more about the machine than about the program. A wait
/// for a child or a thread only repeats what that one did.
Filter blocked_time_filter() {
  Filter filter{.metric = std::string(kWaitMetric), .own = true};
  for (std::size_t i = 0; i <= index_of(WaitCause::other); ++i) {
    const auto cause = static_cast<WaitCause>(i);
    if (cause != WaitCause::preempted && cause != WaitCause::child && cause != WaitCause::join)
      filter.labels.push_back({std::string(kCauseKey), std::string(to_string(cause))});
  }
  return filter;
}

/// Adds the diff of another metric, if every recording has it.
void add_cause(Comparison& comparison, const Filter& filter, Verdict verdict,
               std::span<const Selection> before, std::span<const Selection> after) {
  const auto lacks_it = [&](const Selection& run) {
    return !run.profile().find_metric(filter.metric);
  };
  if (comparison.diff->metric.name == filter.metric || std::ranges::any_of(before, lacks_it) ||
      std::ranges::any_of(after, lacks_it))
    return;
  const auto select = [&](std::span<const Selection> runs) {
    std::vector<Selection> selections;
    for (const Selection& run : runs) selections.emplace_back(run.profile(), filter);
    return selections;
  };
  comparison.causes.push_back(diff_of_runs(select(before), select(after), verdict));
}

}  // namespace

Comparison explain(Assessment assessment, std::span<const Selection> before,
                   std::span<const Selection> after) {
  Comparison comparison{std::move(assessment)};
  const Assessment& judged = comparison.assessment;
  comparison.diff = judged.test == TestKind::none
                        ? make_diff(before.front(), after.front())
                        : diff_of_runs(before, after, verdict_of(judged.find(MeasureKind::total)));
  if (waits_have_changed(judged)) {
    add_cause(comparison, blocked_time_filter(), verdict_of(judged.find(MeasureKind::elapsed)),
              before, after);
  }
  if (const Measure* peak = judged.find(MeasureKind::peak); has_changed(peak))
    add_cause(comparison, {.metric = std::string(kPeakSpaceMetric), .own = true}, verdict_of(peak),
              before, after);
  return comparison;
}

}  // namespace stackwire
