#include "profile/query/summary.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "profile/model/own_code.h"

namespace stackwire {
namespace {

/// A change in how many of a process's threads are alive, ready and running. Ready includes
/// running.
struct ThreadChange {
  Timestamp time;
  ProcessIndex process{};
  std::int8_t alive = 0;
  std::int8_t ready = 0;
  std::int8_t running = 0;
};

/// Goes through the selection's time, and divides it by state and by process.
class WallTimeSweep {
 public:
  explicit WallTimeSweep(const Selection& selection)
      : processes_(selection.profile().processes.size()) {
    for (const ThreadIndex thread : selection.threads()) add_changes(selection, thread);
    std::ranges::stable_sort(changes_, {}, &ThreadChange::time);
    for (std::size_t i = 0; i < changes_.size(); ++i) {
      if (i > 0) pass(changes_[i].time - changes_[i - 1].time);
      apply(changes_[i]);
    }
  }

  [[nodiscard]] std::optional<WallTime> wall_time() const {
    if (wall_.whole() <= Duration{}) return std::nullopt;
    // Stops for sampling are known only as a sum, and lie within the time that seems to be running.
    WallTime wall = wall_;
    if (on_cpu_ > 0) {
      const Duration stopped(
          std::llround(wall.running.count() * std::min(stopped_ / on_cpu_, 1.0)));
      wall.running -= stopped;
      wall.kept_from_running += stopped;
    }
    return wall;
  }
  [[nodiscard]] Duration share_of(std::size_t process) const {
    return Duration(std::llround(processes_[process].share));
  }

 private:
  struct ProcessState {
    int alive = 0;
    int ready = 0;
    Timestamp start;
    double share = 0;
  };

  void add_changes(const Selection& selection, ThreadIndex index) {
    const std::optional<TimeRange> watched = selection.watched(index);
    if (!watched) return;
    const Thread& thread = selection.profile()[index];
    stopped_ += thread.stopped_in(*watched).count();
    changes_.push_back({watched->start, thread.process, 1, 1, 1});
    for (const Wait& wait : selection.waits(index)) {
      const std::optional<TimeRange> time = clip(wait.time, *watched);
      if (!time) continue;
      const bool is_blocked = wait.kind == WaitKind::blocked;
      changes_.push_back({time->start, thread.process, 0, std::int8_t(is_blocked ? -1 : 0), -1});
      changes_.push_back({time->end, thread.process, 0, std::int8_t(is_blocked ? 1 : 0), 1});
    }
    changes_.push_back({watched->end, thread.process, -1, -1, -1});
  }

  void pass(Duration length) {
    if (by_start_.empty()) return;
    if (ready_processes_ == 0) {
      wall_.waiting += length;
      processes_[index_of(by_start_.rbegin()->second)].share += length.count();
      return;
    }
    (running_ > 0 ? wall_.running : wall_.kept_from_running) += length;
    on_cpu_ += static_cast<double>(length.count()) * running_;
    share_so_far_ += static_cast<double>(length.count()) / ready_processes_;
  }

  void apply(const ThreadChange& change) {
    ProcessState& process = processes_[index_of(change.process)];
    running_ += change.running;
    const bool was_ready = process.ready > 0;
    process.ready += change.ready;
    if (was_ready != (process.ready > 0)) {
      ready_processes_ += was_ready ? -1 : 1;
      process.share += was_ready ? share_so_far_ : -share_so_far_;
    }
    if (change.alive > 0 && process.alive++ == 0) {
      process.start = change.time;
      by_start_.emplace(process.start, change.process);
    }
    if (change.alive < 0 && --process.alive == 0) by_start_.erase({process.start, change.process});
  }

  std::vector<ThreadChange> changes_;
  std::vector<ProcessState> processes_;
  /// The processes that are alive.
  std::set<std::pair<Timestamp, ProcessIndex>> by_start_;
  int running_ = 0;
  int ready_processes_ = 0;
  /// What a process would have got if it had been ready all along, in nanoseconds.
  double share_so_far_ = 0;
  double on_cpu_ = 0;
  double stopped_ = 0;
  WallTime wall_;
};

std::vector<CommandCost> command_costs(const Selection& selection, const WallTimeSweep& sweep) {
  const Profile& profile = selection.profile();
  std::map<ProcessIndex, std::int64_t> totals;
  std::set<std::string_view> programs;
  for (const ThreadIndex thread : selection.threads()) {
    totals[profile[thread].process] += total_of(selection, thread, selection.metric_id());
    if (profile[thread].watched) programs.insert(profile[profile[thread].process].name);
  }
  std::map<std::string, CommandCost> by_title;
  for (const auto& [process, total] : totals) {
    CommandCost& command = by_title[profile[process].title()];
    ++command.processes;
    command.total += total;
    // Wall time is not divided among the processes of a single program. A server's workers wait for
    // clients, so their blocked time must not go to the worker that started last.
    if (programs.size() > 1)
      command.wall = command.wall.value_or(Duration{}) + sweep.share_of(index_of(process));
  }
  std::vector<CommandCost> commands;
  for (auto& [title, command] : by_title) commands.emplace_back(std::move(command)).title = title;
  std::ranges::stable_sort(commands, std::greater(), [](const CommandCost& command) {
    return std::pair(command.wall.value_or(Duration{}), command.total);
  });
  return commands;
}

}  // namespace

Summary make_summary(const Selection& selection, std::span<const Cost> self,
                     std::span<const std::string> own_paths) {
  const WallTimeSweep sweep(selection);
  return {sweep.wall_time(), command_costs(selection, sweep),
          line_costs(selection.profile(), self, own_functions(selection.profile(), own_paths))};
}

}  // namespace stackwire
