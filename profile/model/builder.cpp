#include "profile/model/builder.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>
#include <ranges>

#include "profile/base/text.h"
#include "profile/model/durations.h"

namespace stackwire {
namespace {

constexpr std::size_t kMaxWarnings = 100;

bool in_range(Timestamp time) {
  return time.time_since_epoch() >= -kMaxTime && time.time_since_epoch() <= kMaxTime;
}

bool in_range(TimeRange range) {
  return in_range(range.start) && in_range(range.end) && range.start <= range.end;
}

void widen(std::optional<TimeRange>& range, TimeRange other) {
  range = range ? TimeRange{std::min(range->start, other.start), std::max(range->end, other.end)}
                : other;
}

/// Sorts the waits, and joins one that was handed over in two parts.
void settle_waits(std::vector<Wait>& waits) {
  std::ranges::stable_sort(waits, {}, [](const Wait& wait) { return wait.time.start; });
  std::vector<Wait> joined;
  for (Wait wait : waits) {
    if (!joined.empty()) wait.time.start = std::max(wait.time.start, joined.back().time.end);
    if (wait.time.length() <= Duration{}) continue;
    if (!joined.empty() && joined.back().kind == wait.kind &&
        joined.back().time.end == wait.time.start) {
      joined.back().time.end = wait.time.end;
    } else {
      joined.push_back(wait);
    }
  }
  waits = std::move(joined);
}

}  // namespace

struct ProfileBuilder::Indexes {
  /// The keys below point into this, because the profile's own strings move as its tables grow.
  std::deque<std::string> texts;
  boost::unordered_flat_map<std::string_view, TagId> tags;
  boost::unordered_flat_map<FunctionView, FunctionId, FunctionHash> functions;
  /// By stack. Most have one callee, which lies next to them, and finding it misses no cache.
  std::vector<StackId> first_callees = {StackId::idle};
  boost::unordered_flat_map<std::uint64_t, StackId> other_callees;
  boost::unordered_flat_map<std::int64_t, ProcessIndex> processes;
  boost::unordered_flat_map<std::pair<ProcessIndex, std::uint64_t>, ThreadIndex> threads;

  std::string_view keep(std::string_view text) {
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
  if (text.size() > kMaxTextBytes) warn("Names and URLs longer than 64 KiB were cut.");
  return utf8_prefix(text, kMaxTextBytes);
}

FunctionId ProfileBuilder::function(const FunctionView& function) {
  FunctionView key = function;
  const std::array texts = {&key.name, &key.url, &key.library};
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
  return id;
}

TagId ProfileBuilder::tag(std::string_view name) {
  if (name.empty()) return TagId::none;
  name = bounded(name);
  if (const auto known = indexes_->tags.find(name); known != indexes_->tags.end()) {
    return known->second;
  }
  const auto id = static_cast<TagId>(profile_.tags.size());
  profile_.tags.emplace_back(name);
  indexes_->tags.emplace(indexes_->keep(name), id);
  return id;
}

StackId ProfileBuilder::stack(StackId caller, FunctionId callee) {
  StackId* known = &indexes_->first_callees[index_of(caller)];
  if (*known != StackId::idle && profile_[*known].function != callee) {
    known = &indexes_->other_callees[std::uint64_t{index_of(caller)} << 32 | index_of(callee)];
  }
  if (*known != StackId::idle) return *known;
  const StackId added = *known = static_cast<StackId>(profile_.stacks.size());
  profile_.stacks.push_back({caller, callee});
  indexes_->first_callees.push_back(StackId::idle);
  return added;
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
  const auto [entry, added] = indexes_->threads.try_emplace(
      std::pair(process, tid), static_cast<ThreadIndex>(profile_.threads.size()));
  if (added) profile_.threads.push_back({.process = process, .tid = tid, .pacing = pacing});
  return entry->second;
}

void ProfileBuilder::set_name(ProcessIndex process, std::string_view name) {
  if (!name.empty()) profile_.processes[index_of(process)].name = bounded(name);
}

void ProfileBuilder::set_name(ThreadIndex thread, std::string_view name) {
  if (!name.empty()) profile_.threads[index_of(thread)].name = bounded(name);
}

void ProfileBuilder::set_nominal_period(ThreadIndex thread, Duration period) {
  profile_.threads[index_of(thread)].nominal_period = period;
}

void ProfileBuilder::expect_samples(ThreadIndex thread, std::size_t count) {
  profile_.threads[index_of(thread)].samples.expect(count);
}

void ProfileBuilder::add_sample(ThreadIndex thread, const Sample& sample) {
  if (!in_range(sample.time) || sample.duration < Duration{} || sample.duration > kMaxTime) {
    lose(loss::kBadTime);
    return;
  }
  profile_.threads[index_of(thread)].samples.push_back(sample);
}

void ProfileBuilder::add_marker(Marker marker) {
  if (!in_range(marker.time)) {
    lose(loss::kBadTime);
    return;
  }
  marker.name.resize(bounded(marker.name).size());
  marker.track.resize(bounded(marker.track).size());
  profile_.markers.push_back(std::move(marker));
}

void ProfileBuilder::add_wait(ThreadIndex thread, const Wait& wait) {
  if (!in_range(wait.time)) {
    lose(loss::kBadTime);
    return;
  }
  watch(thread, wait.time);
  profile_.threads[index_of(thread)].waits.push_back(wait);
}

void ProfileBuilder::watch(ThreadIndex thread, TimeRange range) {
  if (in_range(range)) widen(profile_.threads[index_of(thread)].watched, range);
}

void ProfileBuilder::set_format(std::string_view format) { profile_.format = format; }

void ProfileBuilder::set_clock(Clock clock) { profile_.clock = clock; }

void ProfileBuilder::cover(TimeRange range) {
  if (in_range(range)) widen(profile_.bounds, range);
}

void ProfileBuilder::lose(std::string_view cause, std::uint64_t count) {
  if (count > 0) profile_.losses[std::string(cause)] += count;
}

void ProfileBuilder::warn(std::string_view sentence) {
  std::vector<std::string>& warnings = profile_.warnings;
  sentence = utf8_prefix(sentence, kMaxTextBytes);
  if (warnings.size() > kMaxWarnings || std::ranges::count(warnings, sentence) > 0) return;
  warnings.emplace_back(warnings.size() < kMaxWarnings ? sentence : "More warnings are left out.");
}

void ProfileBuilder::settle_bounds() {
  for (const Thread& thread : profile_.threads) {
    if (thread.watched) widen(profile_.bounds, *thread.watched);
    if (thread.samples.empty()) continue;
    widen(profile_.bounds, {thread.samples.front().time, thread.samples.back().end()});
  }
  if (!profile_.bounds) {
    for (const Marker& marker : profile_.markers) widen(profile_.bounds, marker.time);
  }
  const TimeRange bounds = profile_.bounds.value_or(TimeRange{});
  profile_.bounds = bounds;

  // Runtimes keep markers from long before the recording, which must not stretch it.
  std::erase_if(profile_.markers, [&](const Marker& marker) {
    return marker.time.end < bounds.start || marker.time.start > bounds.end;
  });
  for (Marker& marker : profile_.markers) {
    marker.time = {std::max(marker.time.start, bounds.start),
                   std::min(marker.time.end, bounds.end)};
  }
  std::ranges::stable_sort(profile_.markers, {}, [](const Marker& m) { return m.time.start; });
}

Profile ProfileBuilder::finish() && {
  indexes_.reset();
  for (Thread& thread : profile_.threads) {
    thread.samples.sort_by_time();
    settle_waits(thread.waits);
  }
  settle_durations(profile_);
  settle_bounds();
  return std::move(profile_);
}

}  // namespace stackwire
