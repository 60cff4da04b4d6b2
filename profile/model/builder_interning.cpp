// The part of `ProfileBuilder` that interns metrics, functions, locations, labels and stacks.

#include <algorithm>
#include <array>
#include <ranges>

#include "profile/base/check.h"
#include "profile/base/error.h"
#include "profile/base/text.h"
#include "profile/model/builder_indexes.h"

namespace stackwire {
namespace {

constexpr DiagnosticKind kLongTextCut{
    "long_text_cut", "Names and URLs longer than 64 KiB were truncated.", Severity::note};
constexpr DiagnosticKind kTooManyLabels{
    "too_many_labels",
    "Some samples have more than {} labels. The extra labels were dropped, so a filter by label "
    "may miss those samples."};

std::size_t hash_of(const Location& location) {
  std::size_t hash = location.address;
  boost::hash_combine(hash, std::uint64_t{index_of(location.function)} << 32 | location.line);
  boost::hash_combine(hash, std::uint64_t{index_of(location.mapping)} << 32 | location.column);
  return hash;
}

}  // namespace

std::string_view ProfileBuilder::bounded(std::string_view text) {
  budget::spend_bytes(text.size());
  if (text.size() > kMaxTextBytes) warn(kLongTextCut());
  return utf8_prefix(text, kMaxTextBytes);
}

MetricId ProfileBuilder::metric(Metric metric) {
  bound(metric.name);
  while (const std::optional<MetricId> known = profile_.find_metric(metric.name)) {
    Metric& earlier = profile_.metrics[index_of(*known)];
    if (earlier.unit == metric.unit) {
      // Values in two different units, such as seconds and milliseconds, need the finest unit.
      if (earlier.stated_unit != metric.stated_unit && !earlier.stated_unit.empty()) {
        earlier.stated_unit = to_string(earlier.unit);
      }
      return *known;
    }
    metric.name.append("/").append(to_string(metric.unit));
  }
  if (profile_.metrics.size() == kMaxMetrics) {
    throw Error("it has more than " + std::to_string(kMaxMetrics) + " metrics");
  }
  profile_.metrics.push_back(std::move(metric));
  return static_cast<MetricId>(profile_.metrics.size() - 1);
}

MetricId ProfileBuilder::usual_metric() {
  if (!usual_metric_) usual_metric_ = metric({usual_time_});
  return *usual_metric_;
}

FunctionId ProfileBuilder::function(const FunctionView& function) {
  FunctionView key = function;
  const std::array texts = {&key.name, &key.url, &key.library, &key.system_name};
  for (std::string_view* text : texts) *text = bounded(*text);
  key.line = std::max(key.line, kUnknownPosition);
  key.column = std::max(key.column, kUnknownPosition);
  if (const auto known = indexes_->functions.find(key); known != indexes_->functions.end()) {
    return known->second;
  }
  for (std::string_view* text : texts) *text = indexes_->keep(*text);
  const auto id = static_cast<FunctionId>(profile_.functions.size());
  profile_.functions.push_back(key.as<std::string>());
  indexes_->functions.emplace(key, id);
  indexes_->plain_locations.emplace_back();
  return id;
}

MappingId ProfileBuilder::mapping(CodeMapping mapping) {
  bound(mapping.path);
  bound(mapping.build_id);
  const auto [entry, added] =
      indexes_->mappings.try_emplace(mapping, static_cast<MappingId>(profile_.mappings.size()));
  if (added) {
    budget::spend_on_stored_text(mapping.path);
    budget::spend_on_stored_text(mapping.build_id);
    profile_.mappings.push_back(std::move(mapping));
  }
  return entry->second;
}

LocationId ProfileBuilder::location(const Location& location) {
  for (auto hash = static_cast<std::uint32_t>(hash_of(location));; ++hash) {
    budget::spend();
    const auto [entry, added] =
        indexes_->locations.try_emplace(hash, static_cast<LocationId>(profile_.locations.size()));
    if (added) {
      STACKWIRE_ASSERT(index_of(location.function) < profile_.functions.size());
      STACKWIRE_ASSERT(index_of(location.mapping) < profile_.mappings.size());
      profile_.locations.push_back(location);
    }
    if (profile_[entry->second] == location) return entry->second;
  }
}

LabelId ProfileBuilder::label(Label label) {
  bound(label.key);
  bound(label.value);
  const std::string_view unit = label.number_unit ? bounded(*label.number_unit) : "";
  const bool is_number = label.number_unit.has_value();
  auto& labels = indexes_->labels;
  if (const auto known = labels.find({label.key, label.value, is_number, unit});
      known != labels.end()) {
    return known->second;
  }
  const auto id = static_cast<LabelId>(profile_.labels.size());
  labels.try_emplace(
      {indexes_->keep(label.key), indexes_->keep(label.value), is_number, indexes_->keep(unit)},
      id);
  profile_.labels.push_back(std::move(label));
  return id;
}

LabelSetId ProfileBuilder::label_set(LabelSet labels) {
  if (labels.size() > kMaxLabelsInSet) {
    warn(kTooManyLabels(kMaxLabelsInSet));
    labels.resize(kMaxLabelsInSet);
  }
  for (const LabelId id : labels) budget::spend_bytes(profile_[id].key.size());
  std::ranges::stable_sort(labels, {}, [&](LabelId id) -> auto& { return profile_[id].key; });
  const auto [entry, added] =
      indexes_->label_sets.try_emplace(labels, static_cast<LabelSetId>(profile_.label_sets.size()));
  if (added) profile_.label_sets.push_back(std::move(labels));
  return entry->second;
}

LabelSetId ProfileBuilder::with_label(LabelSetId set, std::string_view key,
                                      std::string_view value) {
  if (value.empty()) return set;
  budget::spend_bytes(value.size());
  const auto known = indexes_->labels.find({key, value, false, ""});
  const LabelId added = known != indexes_->labels.end()
                            ? known->second
                            : label({std::string(key), std::string(value)});
  LabelSetId& extended = indexes_->extended_sets[{set, added}];
  if (extended == LabelSetId::none) {
    LabelSet labels = profile_[set];
    if (std::ranges::count(labels, added) == 0) labels.push_back(added);
    extended = label_set(std::move(labels));
  }
  return extended;
}

StackId ProfileBuilder::stack(StackId caller, LocationId callee) {
  budget::spend();
  StackId& known =
      indexes_->callees.find(caller, callee, [&](StackId id) { return profile_[id].location; });
  if (known == StackId::idle) {
    STACKWIRE_ASSERT(index_of(caller) < profile_.stacks.size());
    STACKWIRE_ASSERT(index_of(callee) < profile_.locations.size());
    known = static_cast<StackId>(profile_.stacks.size());
    profile_.stacks.push_back({caller, callee});
  }
  return known;
}

StackId ProfileBuilder::stack(StackId caller, FunctionId callee, std::uint32_t line) {
  if (line != 0) return stack(caller, location({callee, line}));
  std::optional<LocationId>& plain = indexes_->plain_locations[index_of(callee)];
  if (!plain) plain = location({callee});
  return stack(caller, *plain);
}

StackId ProfileBuilder::at_line(StackId stack, std::uint32_t line) {
  if (line == 0 || stack == StackId::idle) return stack;
  Location moved = profile_.location_of(stack);
  moved.line = line;
  return this->stack(profile_[stack].caller, location(moved));
}

StackId ProfileBuilder::stack(std::span<const FunctionId> innermost_first, bool truncated) {
  StackId result = truncated ? stack(StackId::idle, function(kTruncatedFunction)) : StackId::idle;
  for (const FunctionId callee : std::views::reverse(innermost_first))
    result = stack(result, callee);
  return result;
}

StackId ProfileBuilder::with_exit_frame(StackId stack, std::string_view vm_tag) {
  if (stack == StackId::idle) return stack;
  return this->stack(stack, function({.kind = FunctionKind::label,
                                      .name = vm_tag.empty() ? "(runtime)" : vm_tag}));
}

}  // namespace stackwire
