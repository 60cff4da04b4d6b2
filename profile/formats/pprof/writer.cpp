#include <algorithm>
#include <map>

#include "profile/base/encoding.h"
#include "profile/formats/pprof/encoder.h"
#include "profile/formats/pprof/pprof.h"
#include "profile/formats/to_samples/end_to_end.h"
#include "profile/formats/to_samples/units.h"
#include "profile/query/totals.h"

namespace stackwire {
namespace pprof {
namespace {

/// One sample type of the output.
struct OutputColumn {
  MetricId metric{};
  /// Whether it counts the metric's samples, in place of adding up their values.
  bool counts_samples = false;
};

/// A profile that was read from pprof keeps its sample types. Any other profile gets a sample count
/// followed by its metrics, as in Go's CPU profiles.
std::vector<OutputColumn> output_columns(const Selection& selection) {
  const Profile& profile = selection.profile();
  std::vector<OutputColumn> columns;
  if (!profile.pprof && !profile.find_metric(kSamplesType))
    columns.push_back({selection.metric_id(), true});
  const std::vector<MetricId> metrics = selection.kept_metrics();
  for (const MetricId metric : metrics) {
    // The reader derived this metric from the period, and will derive it again.
    const bool is_derived = profile.pprof && profile[metric].stated_unit.empty();
    if (!is_derived || metrics.size() == 1) columns.push_back({metric});
  }
  return columns;
}

std::string_view unit_to_write(const Metric& metric) {
  return metric.stated_unit.empty() ? to_string(metric.unit) : metric.stated_unit;
}

PprofHeader header_for(const Selection& selection) {
  if (const std::optional<PprofHeader>& own = selection.profile().pprof) return *own;
  Cost all;
  const std::vector<Cost> costs = stack_costs(selection);
  for (const Cost& cost : std::span(costs).subspan(1)) all += cost;
  const TimeRange bounds = selection.bounds();
  const bool has_date = selection.profile().clock == Clock::wall;
  return {.time_nanos = has_date ? bounds.start.time_since_epoch().count() : 0,
          .duration_nanos = bounds.length().count(),
          .period_type = selection.metric().name,
          .period_unit = std::string(to_string(selection.metric().unit)),
          .period = all.samples == 0
                        ? 0
                        : all.amount / static_cast<std::int64_t>(
                                           std::min<std::uint64_t>(all.samples, INT64_MAX)),
          .default_sample_type = selection.metric().name};
}

void add_header(Encoder& encoder, const Selection& selection,
                std::span<const OutputColumn> columns) {
  PprofHeader header = header_for(selection);
  bool has_default_type = false;
  for (const auto& [id, counts_samples] : columns) {
    const Metric& metric = selection.profile()[id];
    encoder.add_value_type(profile::kSampleType, counts_samples ? kSamplesType : metric.name,
                           counts_samples ? to_string(Unit::count) : unit_to_write(metric));
    has_default_type |= metric.name == header.default_sample_type;
  }
  if (has_default_type) encoder.add_string(profile::kDefaultSampleType, header.default_sample_type);
  if (!header.period_type.empty() || !header.period_unit.empty()) {
    encoder.add_value_type(profile::kPeriodType, header.period_type, header.period_unit);
  }
  encoder.add_number(profile::kPeriod, header.period);
  encoder.add_number(profile::kTime, header.time_nanos);
  encoder.add_number(profile::kDuration, header.duration_nanos);
  for (Diagnostic& notice : selection.notices()) {
    // No pprof file has timestamps, so that warning is left out.
    if (notice.code != kNoTimestamps.code) header.comments.push_back(std::move(notice.text));
  }
  for (const std::string& comment : header.comments) encoder.add_string(profile::kComment, comment);
}

/// A thread's samples with the same stack and labels are written as one.
using SummedSamples = std::map<std::pair<LabelSetId, StackId>, std::vector<std::int64_t>>;

SummedSamples sum_samples(const Selection& selection, ThreadIndex thread,
                          std::span<const OutputColumn> columns) {
  SummedSamples sums;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    boost::unordered_flat_map<std::pair<LabelSetId, StackId>, Cost> costs;
    selection.for_each_sample(thread, columns[i].metric, [&](const Sample& sample) {
      if (sample.stack != StackId::idle) costs[{sample.labels, sample.stack}] += cost_of(sample);
    });
    const std::int64_t factor =
        scaled_unit(unit_to_write(selection.profile()[columns[i].metric])).factor;
    for (const auto& [key, cost] : costs) {
      sums.try_emplace(key, columns.size()).first->second[i] =
          columns[i].counts_samples ? static_cast<std::int64_t>(cost.samples)
                                    : cost.amount / factor;
    }
  }
  return sums;
}

std::string label_fields(Encoder& encoder, const Profile& profile, const Thread& thread,
                         LabelSetId set) {
  std::string fields;
  for (const LabelId label : profile[set]) fields += encoder.label_field(profile[label]);
  // The threads of a profile from pprof were derived from its labels, which have just been written.
  if (profile.pprof) return fields;
  const Process& process = profile[thread.process];
  for (const auto& [key, value] : {std::pair(kPidLabel, std::to_string(process.pid)),
                                   {kTidLabel, std::to_string(thread.tid)},
                                   {kProcessLabel, process.name},
                                   {kThreadLabel, thread.name},
                                   {kCgroupLabel, process.cgroup},
                                   {kContainerLabel, process.container()}}) {
    if (value.empty() || !profile.label_value(set, key).empty()) continue;
    fields += encoder.label_field({std::string(key), value});
  }
  return fields;
}

OutputGenerator encode(Selection selection) {
  const Profile& profile = selection.profile();
  const std::vector<OutputColumn> columns = output_columns(selection);
  Encoder encoder(profile);
  add_header(encoder, selection, columns);
  for (const ThreadIndex thread : selection.threads()) {
    const SummedSamples sums = sum_samples(selection, thread, columns);
    std::optional<LabelSetId> set;
    std::string labels;
    for (const auto& [key, values] : sums) {
      if (std::exchange(set, key.first) != key.first)
        labels = label_fields(encoder, profile, profile[thread], key.first);
      encoder.add_sample(key.second, values, labels);
      if (encoder.size() >= kPieceBytes) co_yield encoder.take();
    }
  }
  co_yield encoder.take();
}

}  // namespace
}  // namespace pprof

OutputGenerator write_pprof(Selection selection) {
  return gzip(pprof::encode(std::move(selection)));
}

}  // namespace stackwire
