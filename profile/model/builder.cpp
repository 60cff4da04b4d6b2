#include "profile/model/builder.h"

#include <algorithm>
#include <array>

#include "profile/base/budget.h"
#include "profile/base/check.h"
#include "profile/base/text.h"
#include "profile/model/builder_indexes.h"
#include "profile/model/finishing.h"
#include "profile/model/heap_history.h"
#include "profile/model/sampled_twice.h"
#include "profile/model/waits.h"

namespace stackwire {
namespace {

constexpr DiagnosticKind kTooManyDiagnostics{"too_many_diagnostics",
                                             "There are too many warnings to list them all."};

constexpr std::size_t kMaxDiagnostics = 100;

bool in_range(Timestamp time) {
  return time.time_since_epoch() >= -kMaxTime && time.time_since_epoch() <= kMaxTime;
}

bool in_range(TimeRange range) {
  return in_range(range.start) && in_range(range.end) && range.start <= range.end;
}

}  // namespace

ProfileBuilder::ProfileBuilder(Clock clock) : indexes_(std::make_unique<Indexes>()) {
  profile_.clock = clock;
}
ProfileBuilder::ProfileBuilder(ProfileBuilder&&) noexcept = default;
ProfileBuilder& ProfileBuilder::operator=(ProfileBuilder&&) noexcept = default;
ProfileBuilder::~ProfileBuilder() = default;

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

void ProfileBuilder::set_cgroup(ProcessIndex process, std::string_view cgroup) {
  if (!cgroup.empty()) profile_.processes[index_of(process)].cgroup = bounded(cgroup);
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

void ProfileBuilder::add_samples(ThreadIndex thread, std::span<const Timestamp> times,
                                 std::span<const StackId> stacks) {
  STACKWIRE_ASSERT(times.size() == stacks.size());
  budget::spend(times.size());
  stream(thread, usual_metric()).append(times, stacks);
}

void ProfileBuilder::add_marker(Marker marker) {
  if (!in_range(marker.time)) {
    lose(loss::kBadTime);
    return;
  }
  bound(marker.name);
  bound(marker.track);
  budget::spend_on_stored_text(marker.name);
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
    // A trace that was written for this metric also has the waits as samples, which would count
    // twice.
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
