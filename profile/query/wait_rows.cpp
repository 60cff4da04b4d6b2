#include "profile/query/wait_rows.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <string_view>
#include <tuple>
#include <unordered_map>

#include "profile/model/waits.h"
#include "profile/query/function_names.h"
#include "profile/query/thread_ids.h"

namespace stackwire {
namespace {

/// Whether a function belongs to the system or to a standard library. Every lock ends in the same
/// few of those, so they do not tell a reader which wait this is.
bool is_system_function(const Function& function) {
  if (function.kind == FunctionKind::kernel || function.kind == FunctionKind::label) return true;
  constexpr std::array<std::string_view, 7> kNames = {
      "std::", "__gthread", "__gnu_cxx::", "core::", "runtime.", "sync.", "__pthread"};
  constexpr std::array<std::string_view, 8> kLibraries = {
      "libc.so", "libc-2.", "libpthread", "libstdc++", "libc++", "ld-linux", "ld-musl", "[vdso]"};
  constexpr std::array<std::string_view, 3> kSources = {"/usr/include/", "node:", "/lib/python3"};
  const auto is_in = [](const std::string& text) {
    return [&text](std::string_view part) { return text.find(part) != std::string::npos; };
  };
  return std::ranges::any_of(
             kNames, [&](std::string_view name) { return function.name.starts_with(name); }) ||
         std::ranges::any_of(kLibraries, is_in(function.library)) ||
         std::ranges::any_of(kSources, is_in(function.url));
}

/// The frame that best names the place of a stack: a script's function before the machine code that
/// runs it, and the program's before the system's.
FunctionId own_function(const Profile& profile, StackId stack) {
  // The search is bounded so that the work for a wait does not grow with the depth of its stack.
  constexpr int kFramesSearched = 64;
  FunctionId best = profile.function_of(stack);
  int best_rank = 0;
  for (int left = kFramesSearched; left > 0 && stack != StackId::idle;
       --left, stack = profile[stack].caller) {
    const Function& function = profile[profile.function_of(stack)];
    const int rank =
        (function.kind == FunctionKind::script ? 2 : 0) + (is_system_function(function) ? 0 : 1);
    if (rank > best_rank) std::tie(best, best_rank) = std::pair(profile.function_of(stack), rank);
  }
  return best;
}

/// Remembers the `own_function` of each stack, since many waits share a few stacks.
class OwnFunctions {
 public:
  FunctionId of(const Profile& profile, StackId stack) {
    const auto [known, is_new] = functions_.try_emplace(stack);
    if (is_new) known->second = own_function(profile, stack);
    return known->second;
  }

 private:
  std::unordered_map<StackId, FunctionId> functions_;
};

/// Where a thread was at one moment, whether it ran or waited.
StackId stack_at(const Profile& profile, const Thread& thread, Timestamp time) {
  const auto wait = std::ranges::upper_bound(thread.waits, time, {},
                                             [](const Wait& each) { return each.time.start; });
  if (wait != thread.waits.begin() && time < std::prev(wait)->time.end) {
    const StackId stack = std::prev(wait)->stack;
    const bool is_heading = profile[profile.function_of(stack)].kind == FunctionKind::label;
    if (!is_heading) return stack;
  }
  const Samples& samples = thread.samples(profile.metric_of(thread));
  const std::size_t after =
      std::ranges::upper_bound(samples.times(), time) - samples.times().begin();
  return after > 0 && time < samples[after - 1].end() ? samples[after - 1].stack : StackId::idle;
}

/// How long the thread that ended some waits was in each function meanwhile.
class EnderActivity {
 public:
  void add(const Profile& profile, const Wait& wait, OwnFunctions& own) {
    if (!wait.ended_by) return;
    const auto moments =
        std::clamp<Duration::rep>(wait.time.length() / std::chrono::milliseconds(5), 4, 1000);
    const Duration part = wait.time.length() / moments;
    for (int i = 0; i < moments; ++i) {
      const StackId stack =
          stack_at(profile, profile[*wait.ended_by], wait.time.start + part * i + part / 2);
      if (stack == StackId::idle) continue;
      const FunctionId function = own.of(profile, stack);
      if (profile[function].kind != FunctionKind::label) time_in_[function] += part;
    }
  }

  [[nodiscard]] std::string main_function(const Profile& profile) const {
    const auto most =
        std::ranges::max_element(time_in_, {}, [](const auto& entry) { return entry.second; });
    return most == time_in_.end() ? "" : std::string(shown_name(profile[most->first]));
  }

 private:
  std::map<FunctionId, Duration> time_in_;
};

std::string name_of_thread(const Profile& profile, ThreadIndex index) {
  const Thread& thread = profile[index];
  return thread.name.empty() ? profile.title_of(thread) : thread.name;
}

bool is_idleness(std::optional<WaitCause> cause, std::string_view object) {
  if (object.starts_with(kListeningPrefix)) return true;
  if (cause == WaitCause::poll) return object.empty();
  return !cause || cause == WaitCause::condition || cause == WaitCause::other;
}

WaitRow row_for(const Profile& profile, const Wait& wait, const EnderActivity& activity) {
  return {.cause = profile.label_value(wait.labels, kCauseKey),
          .object = profile.label_value(wait.labels, kObjectKey),
          .ender = wait.ended_by ? name_of_thread(profile, *wait.ended_by) : "",
          .ender_function = activity.main_function(profile)};
}

/// A file without context switches, such as Go's block profile, has its waits as plain samples.
std::vector<Wait> waits_of(const Selection& selection, ThreadIndex thread) {
  std::vector<Wait> waits = selection.waits(thread);
  std::erase_if(waits, [&](const Wait& wait) { return !selection.passes(wait.as_sample()); });
  const Profile& profile = selection.profile();
  if (!profile[thread].waits.empty() || selection.metric().name != kWaitMetric) return waits;
  selection.for_each_sample(thread, [&](const Sample& sample) {
    if (sample.stack == StackId::idle) return;
    waits.push_back(
        {.time = {sample.time, sample.time + Duration(sample.worth())},
         .stack = sample.stack,
         .labels = sample.labels,
         .count = static_cast<std::uint32_t>(std::min<std::uint64_t>(sample.weight, UINT32_MAX))});
  });
  return waits;
}

}  // namespace

ThreadWaits thread_waits(const Selection& selection, ThreadIndex thread) {
  struct Alike {
    Wait longest;
    std::uint64_t count = 0;
    Duration time{};
    EnderActivity activity;
    std::size_t row = 0;
  };
  const Profile& profile = selection.profile();
  OwnFunctions own;
  std::map<std::tuple<FunctionId, LabelSetId, std::optional<ThreadIndex>>, Alike> groups;
  std::vector<const Alike*> group_of_wait;
  const std::vector<Wait> waits = waits_of(selection, thread);
  for (const Wait& wait : waits) {
    Alike& group =
        groups.try_emplace({own.of(profile, wait.stack), wait.labels, wait.ended_by}, Alike{wait})
            .first->second;
    if (wait.time.length() > group.longest.time.length()) group.longest = wait;
    group.count += wait.count;
    group.time += wait.time.length();
    group.activity.add(profile, wait, own);
    group_of_wait.push_back(&group);
  }
  ThreadWaits result;
  for (auto& [key, group] : groups) {
    group.row = result.rows.size();
    WaitRow& row = result.rows.emplace_back(row_for(profile, group.longest, group.activity));
    row.thread = name_of_thread(profile, thread);
    row.function = shown_name(profile[std::get<FunctionId>(key)]);
    row.count = group.count;
    row.time = group.time;
    row.longest_from = group.longest.time.start - profile.start();
    row.longest_to = group.longest.time.end - profile.start();
    if (row.cause.empty())
      row.cause =
          to_string(cause_in_frames(profile, group.longest.stack).value_or(WaitCause::other));
    row.is_idleness = is_idleness(parse_wait_cause(row.cause), row.object);
  }
  result.waits.reserve(waits.size());
  for (std::size_t i = 0; i < waits.size(); ++i)
    result.waits.emplace_back(waits[i], group_of_wait[i]->row);
  return result;
}

std::vector<WaitRow> wait_rows(const Selection& selection) {
  const Profile& profile = selection.profile();
  const ThreadIds ids(profile);
  std::vector<WaitRow> rows;
  for (const ThreadIndex thread : selection.threads()) {
    ThreadWaits own = thread_waits(selection, thread);
    for (const auto& [wait, row] : own.waits) {
      std::string& ender_id = own.rows[row].ender_id;
      if (wait.ended_by && ender_id.empty()) ender_id = ids.of(profile[*wait.ended_by]);
    }
    std::ranges::move(own.rows, std::back_inserter(rows));
  }
  std::ranges::stable_sort(rows, std::greater(), &WaitRow::time);
  return rows;
}

WaitRow describe_wait(const Profile& profile, const Wait& wait) {
  OwnFunctions own;
  EnderActivity activity;
  activity.add(profile, wait, own);
  return row_for(profile, wait, activity);
}

}  // namespace stackwire
