#include "profile/query/dump.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <tuple>
#include <utility>

namespace stackwire {
namespace {

/// What is known of a thread lags behind the end of a recording by up to this.
constexpr Duration kNearEnd = std::chrono::milliseconds(30);
/// Locks are read at different moments, so a cycle counts only if each wait has lasted this long.
constexpr Duration kShortestDeadlock = std::chrono::milliseconds(100);

/// The entries of threads or of tasks, with the one that each is stuck on.
struct WaitGraph {
  std::vector<Dump::Entry> entries;
  std::map<std::size_t, std::size_t> stuck_on;
};

std::vector<Dump::Frame> frames_of(const Profile& profile, StackId stack) {
  std::vector<Dump::Frame> frames;
  for (; stack != StackId::idle; stack = profile[stack].caller)
    frames.push_back({profile[profile.function_of(stack)], profile.location_of(stack).line});
  return frames;
}

bool has_real_frames(const Profile& profile, StackId stack) {
  return stack != StackId::idle && profile[profile.function_of(stack)].kind != FunctionKind::label;
}

bool is_stuck(const Wait& wait, const WaitRow& row) {
  return (row.cause == WaitCause::lock || row.cause == WaitCause::join) &&
         wait.time.length() >= kShortestDeadlock;
}

/// Fills in the entry's stack and wait. Returns the thread that this one is stuck on, if any.
std::optional<ThreadIndex> describe_thread(const Selection& selection, ThreadIndex thread,
                                           Dump::Entry& entry) {
  const Profile& profile = selection.profile();
  std::optional<Sample> sample;
  selection.for_each_sample(thread, profile.metric_of(profile[thread]), [&](const Sample& each) {
    if (has_real_frames(profile, each.stack)) sample = each;
  });
  const ThreadWaits all = thread_waits(selection, thread);
  const auto last = std::ranges::find_if(std::views::reverse(all.waits), [&](const auto& each) {
    return !each.first.is_estimated && has_real_frames(profile, each.first.stack);
  });
  if (last != all.waits.rend() && (!sample || sample->time < last->first.time.end)) {
    entry.stack = frames_of(profile, last->first.stack);
    entry.wait = all.rows[last->second];
    return is_stuck(last->first, *entry.wait) ? last->first.ended_by : std::nullopt;
  }
  if (sample) {
    entry.stack = frames_of(profile, sample->stack);
  } else if (!all.waits.empty()) {
    entry.wait = all.rows[all.waits.back().second];
  }
  return std::nullopt;
}

WaitGraph thread_graph(const Selection& selection) {
  const Profile& profile = selection.profile();
  WaitGraph graph;
  std::map<ThreadIndex, std::size_t> entry_of;
  std::map<std::size_t, ThreadIndex> enders;
  const bool watches_threads = std::ranges::any_of(
      profile.threads, [](const Thread& thread) { return thread.watched.has_value(); });
  for (const ThreadIndex index : selection.threads()) {
    const Thread& thread = profile[index];
    if (thread.watched && thread.watched->end < selection.bounds().end - kNearEnd) continue;
    Dump::Entry entry{name_of_thread(profile, index), profile[thread.process].pid, thread.tid};
    const std::optional<ThreadIndex> ender = describe_thread(selection, index, entry);
    // A process that exited before it could be watched has only a counter or a row of kernel time.
    if (watches_threads && !thread.watched && entry.stack.empty() && !entry.wait) continue;
    entry_of[index] = graph.entries.size();
    graph.entries.push_back(std::move(entry));
    if (ender) enders[entry_of[index]] = *ender;
  }
  for (const auto& [entry, ender] : enders) {
    if (entry_of.contains(ender)) graph.stuck_on[entry] = entry_of[ender];
  }
  return graph;
}

WaitGraph task_graph(const Selection& selection) {
  WaitGraph graph;
  for (const ThreadIndex thread : selection.threads()) {
    const ThreadWaits all = task_waits(selection, thread);
    // The awaits that were open all end together, when the recording does.
    Timestamp end = selection.bounds().end - kNearEnd;
    for (const auto& [wait, row] : all.waits) end = std::max(end, wait.time.end);
    std::multimap<std::string_view, std::size_t> entry_of;
    std::map<std::size_t, std::string_view> enders;
    for (const auto& [wait, index] : all.waits) {
      if (wait.time.end < end) continue;
      const WaitRow& row = all.rows[index];
      entry_of.emplace(row.waiter, graph.entries.size());
      if (is_stuck(wait, row)) enders[graph.entries.size()] = row.ender;
      graph.entries.push_back(
          {row.waiter, row.pid, 0, frames_of(selection.profile(), wait.stack), row});
    }
    for (const auto& [entry, ender] : enders) {
      if (entry_of.count(ender) == 1) graph.stuck_on[entry] = entry_of.find(ender)->second;
    }
  }
  return graph;
}

void find_deadlocks(WaitGraph& graph, std::vector<std::vector<std::string>>& deadlocks) {
  // Each entry waits for at most one other, so a walk either ends, or meets itself or an earlier
  // one.
  std::map<std::size_t, std::size_t> walk_of;
  for (const auto& edge : graph.stuck_on) {
    std::size_t at = edge.first;
    while (graph.stuck_on.contains(at) && walk_of.try_emplace(at, edge.first).second)
      at = graph.stuck_on[at];
    if (!graph.stuck_on.contains(at) || walk_of[at] != edge.first ||
        graph.entries[at].is_deadlocked)
      continue;
    std::vector<std::string>& cycle = deadlocks.emplace_back();
    for (; !std::exchange(graph.entries[at].is_deadlocked, true); at = graph.stuck_on[at])
      cycle.push_back(graph.entries[at].name);
  }
}

std::vector<Dump::Entry> in_order(WaitGraph graph,
                                  std::vector<std::vector<std::string>>& deadlocks) {
  find_deadlocks(graph, deadlocks);
  std::ranges::stable_sort(graph.entries, std::greater(), [](const Dump::Entry& entry) {
    const bool is_on_lock = entry.wait && entry.wait->cause == WaitCause::lock;
    return std::tuple(entry.is_deadlocked, is_on_lock, !entry.wait,
                      entry.wait ? entry.wait->importance : 0);
  });
  return std::move(graph.entries);
}

}  // namespace

Dump make_dump(const Selection& selection) {
  Dump dump{.diagnostics = selection.notices()};
  dump.threads = in_order(thread_graph(selection), dump.deadlocks);
  dump.tasks = in_order(task_graph(selection), dump.deadlocks);
  return dump;
}

}  // namespace stackwire
