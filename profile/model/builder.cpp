#include "profile/model/builder.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>
#include <ranges>

#include <map>
#include <tuple>
#include "profile/base/budget.h"
#include "profile/base/check.h"
#include "profile/base/error.h"
#include "profile/base/text.h"
#include "profile/model/callee_index.h"
#include "profile/model/finishing.h"
#include "profile/model/heap_history.h"
#include "profile/model/sampled_twice.h"
#include "profile/model/waits.h"

namespace stackwire {
namespace {

constexpr DiagnosticKind kLongTextCut{"long_text_cut",
                                      "Names and URLs longer than 64 KiB were cut."};
constexpr DiagnosticKind kTooManyLabels{"too_many_labels",
                                        "Samples with more than {} labels kept only those."};
constexpr DiagnosticKind kTooManyDiagnostics{"too_many_diagnostics", "More warnings are left out."};

constexpr std::size_t kMaxDiagnostics = 100;

bool in_range(Timestamp time) {
  return time.time_since_epoch() >= -kMaxTime && time.time_since_epoch() <= kMaxTime;
}

bool in_range(TimeRange range) {
  return in_range(range.start) && in_range(range.end) && range.start <= range.end;
}

/// Text that is kept costs memory as well as time, so it is dearer than text that is looked up.
void spend_on_keeping(std::string_view text) { budget::spend_bytes(4 * text.size()); }

std::size_t hash_of(const Location& location) {
  std::size_t hash = location.address;
  boost::hash_combine(hash, std::uint64_t{index_of(location.function)} << 32 | location.line);
  boost::hash_combine(hash, std::uint64_t{index_of(location.mapping)} << 32 | location.column);
  return hash;
}

}  // namespace

struct ProfileBuilder::Indexes {
  /// The keys below point into this, because the profile's own strings move as its tables grow.
  std::deque<std::string> texts;
  boost::unordered_flat_map<std::tuple<std::string_view, std::string_view, bool, std::string_view>,
                            LabelId>
      labels;
  boost::unordered_flat_map<LabelSet, LabelSetId> label_sets = {{LabelSet(), LabelSetId::none}};
  boost::unordered_flat_map<std::pair<LabelSetId, LabelId>, LabelSetId> extended_sets;
  std::map<CodeMapping, MappingId> mappings;
  /// By hash, so that a location is not stored twice. After a collision, the next hash is tried.
  boost::unordered_flat_map<std::uint32_t, LocationId> locations;
  /// By function: its location with no line or address, which is all that most formats have.
  std::vector<std::optional<LocationId>> plain_locations;
  std::map<std::tuple<ProcessIndex, std::string, Unit>, std::size_t> counters;
  boost::unordered_flat_map<FunctionView, FunctionId, FunctionHash> functions;
  CalleeIndex callees;
  boost::unordered_flat_map<std::int64_t, ProcessIndex> processes;
  boost::unordered_flat_map<std::pair<ProcessIndex, std::uint64_t>, ThreadIndex> threads;
  std::size_t blocks_until_coarsening = 4 * kMaxReleasedBlocks;

  std::string_view keep(std::string_view text) {
    spend_on_keeping(text);
    return text.empty() ? std::string_view{} : texts.emplace_back(text);
  }
};

ProfileBuilder::ProfileBuilder(Clock clock) : indexes_(std::make_unique<Indexes>()) {
  profile_.clock = clock;
}
ProfileBuilder::ProfileBuilder(ProfileBuilder&&) noexcept = default;
ProfileBuilder& ProfileBuilder::operator=(ProfileBuilder&&) noexcept = default;
ProfileBuilder::~ProfileBuilder() = default;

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
      // Values of two spellings, such as seconds and milliseconds, fit only the finest unit.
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
    spend_on_keeping(mapping.path);
    spend_on_keeping(mapping.build_id);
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

ProcessIndex ProfileBuilder::process(std::int64_t pid) {
  const auto known = indexes_->processes.find(pid);
  return known == indexes_->processes.end() ? add_process(pid) : known->second;
}

ProcessIndex ProfileBuilder::add_process(std::int64_t pid) {
  const auto index = static_cast<ProcessIndex>(profile_.processes.size());
  profile_.processes.push_back({.pid = pid});
  indexes_->processes[pid] = index;
  return index;
}

ThreadIndex ProfileBuilder::thread(ProcessIndex process, std::uint64_t tid, Pacing pacing) {
  STACKWIRE_ASSERT(index_of(process) < profile_.processes.size());
  const auto [entry, added] = indexes_->threads.try_emplace(
      std::pair(process, tid), static_cast<ThreadIndex>(profile_.threads.size()));
  if (added) profile_.threads.push_back({.process = process, .tid = tid, .pacing = pacing});
  return entry->second;
}

void ProfileBuilder::set_name(ProcessIndex process, std::string_view name) {
  if (!name.empty()) profile_.processes[index_of(process)].name = bounded(name);
}

void ProfileBuilder::set_subject(ProcessIndex process, std::string_view subject) {
  if (!subject.empty()) profile_.processes[index_of(process)].subject = bounded(subject);
}

void ProfileBuilder::set_name(ThreadIndex thread, std::string_view name) {
  if (!name.empty()) profile_.threads[index_of(thread)].name = bounded(name);
}

void ProfileBuilder::set_nominal_period(ThreadIndex thread, Duration period) {
  profile_.threads[index_of(thread)].nominal_period = period;
}

Samples& ProfileBuilder::stream(ThreadIndex thread, MetricId metric) {
  std::vector<Samples>& streams = profile_.threads[index_of(thread)].streams;
  if (streams.size() <= index_of(metric)) [[unlikely]] {
    STACKWIRE_ASSERT(index_of(metric) < profile_.metrics.size());
    budget::spend_bytes((index_of(metric) + 1 - streams.size()) * sizeof(Samples));
    streams.resize(index_of(metric) + 1);
  }
  return streams[index_of(metric)];
}

void ProfileBuilder::expect_samples(ThreadIndex thread, std::size_t count) {
  stream(thread, usual_metric()).expect(count);
}

[[gnu::flatten]] void ProfileBuilder::add_sample(ThreadIndex thread, MetricId metric,
                                                 const Sample& sample) {
  budget::spend();
  if (!in_range(sample.time) || sample.duration < Duration{} || sample.duration > kMaxTime) {
    lose(loss::kBadTime);
    return;
  }
  stream(thread, metric).push_back(sample);
}

void ProfileBuilder::add_marker(Marker marker) {
  if (!in_range(marker.time)) {
    lose(loss::kBadTime);
    return;
  }
  bound(marker.name);
  bound(marker.track);
  spend_on_keeping(marker.name);
  profile_.markers.push_back(std::move(marker));
}

void ProfileBuilder::add_wait(ThreadIndex thread, const Wait& wait) {
  budget::spend();
  if (!in_range(wait.time)) {
    lose(loss::kBadTime);
    return;
  }
  watch(thread, wait.time);
  std::vector<Wait>& waits = profile_.threads[index_of(thread)].waits;
  if (wait.count == 0 && !waits.empty()) {
    Wait& last = waits.back();
    const bool is_alike = last.kind == wait.kind && last.stack == wait.stack &&
                          last.labels == wait.labels && last.ended_by == wait.ended_by;
    if (is_alike && last.time.end == wait.time.start) return last.extend(wait);
  }
  waits.push_back(wait);
}

void ProfileBuilder::add_block(ThreadIndex thread, Block block) {
  budget::spend();
  if (!in_range(TimeRange{block.allocated, block.released})) {
    lose(loss::kBadTime);
    return;
  }
  for (std::int64_t* amount : {&block.bytes, &block.samples, &block.variance})
    *amount = std::clamp(*amount, -kMaxTotal, kMaxTotal);
  profile_.threads[index_of(thread)].blocks.push_back(block);
  if (--indexes_->blocks_until_coarsening > 0) return;
  coarsen_blocks(profile_, kMaxReleasedBlocks);
  indexes_->blocks_until_coarsening = kMaxReleasedBlocks;
  for (const Thread& each : profile_.threads)
    indexes_->blocks_until_coarsening += each.blocks.size();
}

void ProfileBuilder::watch(ThreadIndex thread, TimeRange range, Duration stopped) {
  if (!in_range(range)) return;
  Thread& known = profile_.threads[index_of(thread)];
  widen(known.watched, range);
  known.stopped = std::min(known.stopped + std::clamp(stopped, Duration{}, kMaxTime), kMaxTime);
}

void ProfileBuilder::add_counter(Counter counter) {
  lose(loss::kBadTime, std::erase_if(counter.readings, [](const Counter::Reading& reading) {
         return !in_range(reading.time);
       }));
  if (counter.readings.empty()) return;
  bound(counter.name);
  const auto [entry, added] = indexes_->counters.try_emplace(
      {counter.process, counter.name, counter.unit}, profile_.counters.size());
  if (added) {
    profile_.counters.push_back(std::move(counter));
  } else {
    std::ranges::copy(counter.readings,
                      std::back_inserter(profile_.counters[entry->second].readings));
  }
}

void ProfileBuilder::set_pprof_header(std::optional<PprofHeader> header) {
  profile_.pprof = std::move(header);
}

void ProfileBuilder::set_source_fingerprint(std::string_view url, std::string_view fingerprint) {
  budget::spend();
  profile_.source_fingerprints[std::string(bounded(url))] = bounded(fingerprint);
}

void ProfileBuilder::set_format(std::string_view format) { profile_.format = format; }

void ProfileBuilder::set_clock(Clock clock) { profile_.clock = clock; }

void ProfileBuilder::cover(TimeRange range) {
  if (in_range(range)) widen(profile_.bounds, range);
}

[[gnu::noinline]] void ProfileBuilder::lose(std::string_view cause, std::uint64_t count) {
  budget::spend();
  if (count > 0) profile_.losses[std::string(cause)] += count;
}

void ProfileBuilder::warn(Diagnostic diagnostic) {
  Diagnostics& kept = profile_.diagnostics;
  if (kept.size() > kMaxDiagnostics) return;
  const auto cut = [](std::string& text) { text.resize(utf8_prefix(text, kMaxTextBytes).size()); };
  cut(diagnostic.code);
  cut(diagnostic.text);
  std::ranges::for_each(diagnostic.arguments, cut);
  if (std::ranges::count(kept, diagnostic) > 0) return;
  kept.push_back(kept.size() < kMaxDiagnostics ? std::move(diagnostic) : kTooManyDiagnostics());
}

void ProfileBuilder::complete_waits() {
  std::array<std::optional<Wait>, 2> unexplained_of_kind;
  const auto unexplained = [&](WaitKind kind) -> const Wait& {
    std::optional<Wait>& wait = unexplained_of_kind.at(index_of(kind));
    if (wait) return *wait;
    const bool preempted = kind == WaitKind::preempted;
    return wait.emplace(Wait{
        .stack = stack(StackId::idle, function(preempted ? kPreemptedFunction : kNoStackFunction)),
        .labels = wait_labels(*this, preempted ? WaitCause::preempted : WaitCause::other)});
  };
  for (Thread& thread : profile_.threads) {
    if (!thread.watched) continue;
    const MetricId id = metric({std::string(kWaitMetric)});
    // A trace that was drawn in this metric has the waits a second time, as samples.
    if (!thread.waits.empty() && index_of(id) < thread.streams.size())
      thread.streams[index_of(id)] = {};
    for (Wait& wait : thread.waits) {
      if (wait.stack == StackId::idle) wait.stack = unexplained(wait.kind).stack;
      if (wait.labels == LabelSetId::none) wait.labels = unexplained(wait.kind).labels;
    }
  }
}

Profile ProfileBuilder::finish() && {
  STACKWIRE_ASSERT(indexes_ != nullptr);
  if (profile_.metrics.empty()) usual_metric();
  for (const Diagnostic& duplicate : count_threads_once(profile_)) warn(duplicate);
  complete_waits();
  indexes_.reset();
  settle_order(profile_);
  settle_durations(profile_);
  settle_bounds(profile_);
  return {std::move(profile_)};
}

}  // namespace stackwire
