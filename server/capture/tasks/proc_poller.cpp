#include "server/capture/tasks/proc_poller.h"

#include <algorithm>

#include "server/system/cpu_clock.h"

namespace stackwire::native {
namespace {

using std::chrono::microseconds;
using std::chrono::milliseconds;

/// This many threads stay active however long they are idle, so a small program has none parked.
constexpr std::size_t kAlwaysActive = 24;
constexpr Duration kIdleBeforeParking = milliseconds(50);
/// With more active threads than this, idle ones are parked sooner.
constexpr std::size_t kManyActive = 128;
constexpr Duration kLeastTimeToSearchFor = microseconds(250);

/// When to repeat work that began at `start`, so that it takes at most 1/`one_part_in` of the time.
Timestamp next_time_within_budget(Timestamp start, Duration shortest_pause, int one_part_in) {
  return start + std::max(shortest_pause, one_part_in * (monotonic_now() - start));
}

}  // namespace

ProcPoller::ProcPoller(const CapturePlan& plan, TaskTable& tasks)
    : tasks_(tasks), tells_waits_(plan.ledger.with_wait_stacks), period_(plan.poll_interval) {}

void ProcPoller::report(Task& task, const CpuUse& use, CpuReading reading) {
  const Timestamp now = monotonic_now();
  if (use != task.use) task.active_at = now;
  tasks_.process_of(task).poll.unexplained -= use.time - task.use.time;
  tasks_.active().insert(task.tid);
  task.use = use;
  task.seen_at = now;
  // /proc gives the time in the kernel in steps of this size.
  if (!reading.kernel_time && tasks_.has_perf_records() &&
      use.time - task.cpu_time_at_status >= milliseconds(10)) {
    if (const auto status = task.files.status()) reading.kernel_time = status->kernel_time;
    task.cpu_time_at_status = use.time;
  }
  reading.cpu_time = use.time;
  reading.queued_time = use.queued;
  tasks_.emit({now, task.pid, task.tid, reading});
}

bool ProcPoller::remove(Task& task) {
  tasks_.remove(task, tasks_.has_perf_records());
  return false;
}

bool ProcPoller::poll(Task& task) {
  const std::optional<CpuUse> use = task.files.cpu_use();
  if (!use) return remove(task);
  const Timestamp now = monotonic_now();
  // A blocked thread that has had no turn is still in its call, even if it has been woken. An exit
  // uses CPU time, so it is also still alive.
  if (task.blocked_since && *use == task.use) {
    task.seen_at = now;
    return true;
  }
  // A parked thread has not been read for long, but its waking is noticed soon.
  const Duration awake = use->time - task.use.time + use->queued - task.use.queued;
  const Timestamp unchanged_until = tasks_.active().contains(task.tid) ? task.seen_at : now - awake;
  std::optional<Scheduling> scheduling = task.files.scheduling();
  if (!scheduling) return remove(task);
  const bool waits_often = scheduling->waits > task.scheduling.waits + 1;
  task.scheduling = std::move(*scheduling);
  const char state = task.scheduling.state;
  if (state == 'Z' || state == 'X') {
    // An exit that perf events have yet to report may be that of a leader which an exec replaces.
    if (tasks_.has_perf_records()) return true;
    const Timestamp alive_at = task.seen_at;
    report(task, *use, {.is_exact = true});
    task.seen_at = alive_at;
    return remove(task);
  }
  if (task.scheduling.name != task.name) tasks_.read_status(task);

  // The totals must fit the state, and the state of a thread that ptrace holds says nothing about
  // the program.
  const bool is_blocked = state != 'R' && state != 't' && task.files.cpu_use() == use;
  CpuReading reading{.is_exact = is_blocked};
  if (tells_waits_ && !tasks_.has_switches && (is_blocked || state == 'R'))
    reading.schedule = {task.scheduling.waits, is_blocked, unchanged_until};
  report(task, *use, reading);
  if (tasks_.has_switches) return true;
  task.blocked_since.reset();
  task.is_between_short_waits = waits_often && !is_blocked;
  if (is_blocked) tasks_.set_blocked(task, task.seen_at);
  if (task.is_between_short_waits) tasks_.on_blocked(task);
  return true;
}

void ProcPoller::poll_all_active() {
  for (const int tid : std::set(tasks_.active())) {
    Task& task = tasks_.tasks().at(tid);
    if (!tasks_.has_switches) {
      poll(task);
    } else if (const std::optional<CpuUse> use = task.files.cpu_use(); !use) {
      remove(task);
    } else {
      if (*use != task.use) report(task, *use, {});
      if (task.blocked_since) tasks_.active().erase(tid);
    }
  }
}

void ProcPoller::read_clocks() {
  const Timestamp start = monotonic_now();
  for (auto& [pid, process] : tasks_.processes()) {
    const std::optional<Duration> time = cpu_time_of(pid);
    while (!time && !process.tids.empty()) remove(*tasks_.find(*process.tids.begin()));
    if (time) process.poll.unexplained += *time - std::exchange(process.poll.cpu_time, *time);
    if (process.poll.unexplained > kLeastTimeToSearchFor) pids_to_search_.insert(pid);
  }
  // The active threads are read after the clocks, so none of their time is left unexplained.
  if (!pids_to_search_.empty() && tasks_.active().size() < tasks_.tasks().size()) poll_all_active();
  // A running thread's time reaches the clock only with the scheduler's ticks.
  next_clock_reading_ = next_time_within_budget(start, milliseconds(3), 20);
}

void ProcPoller::search(int pid, TaskProcess& process, Timestamp end) {
  auto& [cpu_time, unexplained, to_search, searched_for] = process.poll;
  const bool has_parked = tasks_.active().size() < tasks_.tasks().size();
  if (unexplained > kLeastTimeToSearchFor && !searched_for) {
    searched_for = unexplained;
    std::vector<std::pair<Timestamp, int>> parked;
    for (const int tid : process.tids) {
      if (!tasks_.active().contains(tid)) parked.emplace_back(tasks_.find(tid)->active_at, tid);
    }
    std::ranges::sort(parked);
    for (const auto& [active_at, tid] : parked) to_search.push_back(tid);
  }
  for (; unexplained > kLeastTimeToSearchFor && !to_search.empty(); to_search.pop_back()) {
    if (monotonic_now() >= end) return;
    if (Task* task = tasks_.find(to_search.back())) poll(*task);
  }
  if (unexplained > kLeastTimeToSearchFor && has_parked) {
    // No known thread has used this time. It belongs to a thread that has ended, or that has not
    // been found yet.
    unexplained -= std::min(unexplained, *searched_for);
    if (!tasks_.has_perf_records()) {
      for (const int tid : procfs::threads(pid)) tasks_.discover({pid, tid}, true);
    }
  }
  to_search.clear();
  searched_for.reset();
  pids_to_search_.erase(pid);
}

void ProcPoller::park_idle_threads() {
  std::set<int>& active = tasks_.active();
  const Timestamp idle_since =
      monotonic_now() - kIdleBeforeParking / (active.size() > kManyActive ? 10 : 1);
  for (auto next = active.begin(); next != active.end() && active.size() > kAlwaysActive;) {
    Task& task = tasks_.tasks().at(*next);
    const bool stays = !task.blocked_since || task.active_at > idle_since;
    if (!stays) task.files.close_until_active();
    next = stays ? std::next(next) : active.erase(next);
  }
}

void ProcPoller::update_active_threads() {
  if (tasks_.has_switches || tasks_.is_before_exec()) return;
  if (monotonic_now() >= next_clock_reading_) read_clocks();
  const Timestamp end = monotonic_now() + microseconds(250);
  std::erase_if(pids_to_search_, [&](int pid) { return !tasks_.processes().contains(pid); });
  while (!pids_to_search_.empty() && monotonic_now() < end)
    search(*pids_to_search_.begin(), tasks_.processes().at(*pids_to_search_.begin()), end);
  park_idle_threads();
}

Timestamp ProcPoller::run() {
  if (tasks_.has_switches || !period_) return Timestamp::max();
  const Duration period = *period_;
  const Timestamp start = monotonic_now();
  if (start < next_run_) return next_run_;
  update_active_threads();
  if (round_.empty() && !tasks_.is_before_exec())
    round_.assign(tasks_.active().begin(), tasks_.active().end());
  for (; !round_.empty() && monotonic_now() < start + milliseconds(1); round_.pop_back()) {
    Task* task = tasks_.find(round_.back());
    // The stop sampler polls too. A thread that has not been read yet has no state.
    if (task != nullptr && (start - task->seen_at > period / 2 || task->scheduling.state == '?'))
      poll(*task);
  }
  return next_run_ = next_time_within_budget(start, round_.empty() ? period : Duration{}, 10);
}

void ProcPoller::catch_up(Timestamp /*now*/) {
  if (tasks_.is_before_exec()) return;
  if (tasks_.has_switches) return poll_all_active();
  next_clock_reading_ = {};
  update_active_threads();
  poll_all_active();
  for (const int pid : std::set(pids_to_search_))
    search(pid, tasks_.processes().at(pid), Timestamp::max());
}

}  // namespace stackwire::native
