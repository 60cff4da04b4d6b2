#include "server/capture/ptrace/census.h"

#include <algorithm>

#include "profile/model/losses.h"
#include "server/system/cpu_clock.h"

namespace stackwire::native {
namespace {

/// So many threads stay active however long they are idle, so a small program has none parked.
constexpr std::size_t kAlwaysActive = 24;
constexpr Duration kIdleBeforeParking = std::chrono::milliseconds(50);
/// With more active threads than this, idle ones are parked sooner.
constexpr std::size_t kManyActive = 128;
constexpr Duration kWorthASearch = std::chrono::microseconds(250);

bool has_exited(const procfs::Status& status) { return status.state == 'Z' || status.state == 'X'; }

/// When to repeat a chore that began at `start`, so that it takes a small part of the time.
Timestamp next_time_for_chore(Timestamp start, Duration shortest_pause, int one_part_in) {
  return start + std::max(shortest_pause, one_part_in * (monotonic_now() - start));
}

}  // namespace

Census::Census(const FeedOptions& options, int adopter, RecordQueue& queue, WaitEnded wait_ended)
    : options_(options),
      queue_(queue),
      wait_ended_(std::move(wait_ended)),
      before_exec_(options.from_exec),
      adopter_(adopter),
      crashes_(options.pid) {
  add_descendants(false);
}

KnownThread* Census::find(int tid) {
  const auto found = threads_.find(tid);
  return found != threads_.end() ? &found->second : nullptr;
}

KnownThread& Census::next_after(int tid) {
  const auto next = threads_.upper_bound(tid);
  return (next != threads_.end() ? next : threads_.begin())->second;
}

void Census::add_process(int pid, bool is_new) {
  const std::optional<procfs::Status> status = procfs::status(pid, pid);
  KnownProcess process;
  if (processes_.contains(pid) || !status || clock_getcpuclockid(pid, &process.clock) != 0) return;
  if (has_exited(*status) && !procfs::is_alive(pid)) return;
  process.layout = status->layout;
  process.has_called_exec = status->has_called_exec;
  if (!is_new) {
    process.cpu_time = read_clock(process.clock).value_or(Duration{});
    family_time_before_ += process.cpu_time + status->children_time;
  }
  processes_.emplace(pid, std::move(process));
  crashes_.watch(pid, status->name);
  for (const int tid : procfs::threads(pid)) add_thread(pid, tid, is_new);
  emptied_.insert(pid);  // It is checked, in case it has ended meanwhile.
}

void Census::add_thread(int pid, int tid, bool is_new) {
  if (threads_.contains(tid)) return;
  const Timestamp now = monotonic_now();
  KnownThread thread{.pid = pid, .tid = tid, .files = {pid, tid}, .alive_at = now};
  const std::optional<procfs::Status> status = thread.files.status();
  const std::optional<CpuUse> use = thread.files.cpu_use();
  if (!status || !use || has_exited(*status)) return;
  thread.files.rest();
  if (is_new) thread.active_at = now;
  if (!is_new) thread.use = *use;
  thread.account = {options_.interval, thread.use.time, is_new ? Duration{} : status->kernel_time};
  thread.sampled_until = now;
  thread.name = status->name;
  if (!before_exec_) queue_.push({now, pid, tid, NameRecord{thread.name}});
  threads_.emplace(tid, std::move(thread));
  processes_.at(pid).tids.insert(tid);
  processes_.at(pid).has_started_threads |= tid != pid;
  if (is_new || status->state == 'R' || active_.size() < kAlwaysActive) active_.insert(tid);
}

void Census::add_descendants(bool are_new) {
  const Timestamp start = monotonic_now();
  for (const int pid : procfs::process_tree(options_.pid)) add_process(pid, are_new);
  next_full_listing_ = next_time_for_chore(start, std::chrono::seconds(1), 200);
}

void Census::add_newcomers() {
  const std::optional<std::vector<Newcomers::Task>> tasks = newcomers_.take();
  // The full listing also stands in where a container fakes /proc/loadavg.
  if (!tasks || monotonic_now() >= next_full_listing_) {
    if (processes_.contains(options_.pid)) add_descendants(true);
    read_children_time();
  }
  if (!tasks) return;
  for (const Newcomers::Task& task : *tasks) {
    if (processes_.contains(task.pid)) {
      add_thread(task.pid, task.tid, true);
    } else if (task.pid != getpid() &&
               (processes_.contains(task.parent_pid) || task.parent_pid == adopter_)) {
      add_process(task.pid, true);
    }
  }
}

void Census::end_wait(KnownThread& thread, Duration ran) {
  if (!thread.wait) return;
  // A parked thread has not been read for long, but its waking is noticed soon.
  wait_ended_(thread, active_.contains(thread.tid) ? thread.alive_at : monotonic_now() - ran);
  thread.wait.reset();
}

void Census::note_use(KnownThread& thread, const CpuUse& use) {
  const Timestamp now = monotonic_now();
  // An exit uses CPU time, so a thread that has used none is still alive.
  if (use == thread.use) {
    thread.alive_at = now;
    return;
  }
  end_wait(thread, use.time - thread.use.time);
  process_of(thread).unexplained -= use.time - thread.use.time;
  thread.use = use;
  thread.active_at = now;
  active_.insert(thread.tid);
}

bool Census::refresh(KnownThread& thread) {
  const std::optional<CpuUse> use = thread.files.cpu_use();
  use ? note_use(thread, *use) : remove(thread);
  return use.has_value();
}

std::optional<procfs::Status> Census::read_status(KnownThread& thread) {
  std::optional<procfs::Status> status = thread.files.status();
  if (!status || status->layout[1] == 0) return status;
  KnownProcess& process = process_of(thread);
  if (before_exec_ ? status->has_called_exec : status->layout != process.layout) {
    // The thread that has called exec is the leader now, whichever it was before.
    KnownThread* leader = find(thread.pid);
    const auto program = leader != nullptr ? leader->files.status() : std::nullopt;
    if (program) note_exec(*leader, *program);
  }
  if (!before_exec_ && status->name != thread.name) {
    thread.name = status->name;
    queue_.push({monotonic_now(), thread.pid, thread.tid, NameRecord{thread.name}});
  }
  return status;
}

void Census::note_exec(KnownThread& leader, const procfs::Status& status) {
  const Timestamp now = monotonic_now();
  KnownProcess& process = process_of(leader);
  for (const int tid : process.tids) end_wait(threads_.at(tid), {});
  process.layout = status.layout;
  process.has_called_exec = true;
  process.is_refused = false;
  process.maps = {};
  if (std::exchange(process.has_started_threads, process.tids.size() > 1)) {
    // If another thread has called exec, the leader's id now shows that thread's CPU time.
    const CpuUse use = leader.files.cpu_use().value_or(leader.use);
    leader.account = {options_.interval, use.time, status.kernel_time};
  }
  leader.name = status.name;
  leader.user_time_in_transfer.reset();
  crashes_.watch(leader.pid, status.name);
  if (std::exchange(before_exec_, false)) leader.sampled_until = now;

  // An exec record ends the other threads, but those known now may be the new program's already.
  std::set<int> others = process.tids;
  others.erase(leader.tid);
  for (const int tid : others) queue_.push({now, leader.pid, tid, ExitRecord{}});
  queue_.push({now, leader.pid, leader.tid, NameRecord{leader.name, true}});
  for (const int tid : others) {
    queue_.push({now, leader.pid, tid, ForkRecord{leader.pid, leader.tid}});
    queue_.push({now, leader.pid, tid, NameRecord{threads_.at(tid).name}});
  }
}

void Census::remove(KnownThread& thread) {
  end_wait(thread, {});
  const std::uint64_t missed = thread.has_sample || process_of(thread).is_refused
                                   ? 0
                                   : missed_.add(thread.account.owed(thread.use.time));
  if (missed > 0) {
    queue_.push({.body = LossRecord{loss::kThreadNotSampled, missed,
                                    "Some threads ended before ptrace could sample them, so their "
                                    "time is missing. perf events miss fewer."}});
  }
  const int tid = thread.tid;
  queue_.push({monotonic_now(), thread.pid, tid, ExitRecord{}});
  // A recording may end as soon as the process does, and a later marker would be left out of it.
  crashes_.note_exit(thread.pid, thread.alive_at);
  KnownProcess& process = process_of(thread);
  process.tids.erase(tid);
  if (process.tids.empty()) emptied_.insert(thread.pid);
  active_.erase(tid);
  threads_.erase(tid);
}

void Census::drop_ended_processes() {
  for (const int pid : std::exchange(emptied_, {})) {
    KnownProcess& process = processes_.at(pid);
    if (!process.tids.empty()) continue;
    // Its mappings are forgotten with its last thread's exit.
    process.maps = {};
    for (const int tid : procfs::threads(pid)) add_thread(pid, tid, true);
    if (!process.tids.empty()) continue;
    clocked_time_ += read_clock(process.clock).value_or(process.cpu_time) - process.cpu_time;
    if (pid == options_.pid) read_children_time();
    crashes_.note_exit(pid, {});
    restless_.erase(pid);
    processes_.erase(pid);
  }
}

void Census::read_clocks() {
  const Timestamp start = monotonic_now();
  for (auto& [pid, process] : processes_) {
    const std::optional<Duration> time = read_clock(process.clock);
    if (!time) {
      while (!process.tids.empty()) remove(threads_.at(*process.tids.begin()));
      continue;
    }
    const Duration used = *time - std::exchange(process.cpu_time, *time);
    process.unexplained += used;
    clocked_time_ += used;
    if (process.unexplained > kWorthASearch) restless_.insert(pid);
  }
  // The active threads are read after the clocks, so none of their time is left unexplained.
  if (!restless_.empty()) {
    for (const int tid : active()) {
      if (restless_.contains(threads_.at(tid).pid)) refresh(threads_.at(tid));
    }
  }
  // A running thread's time reaches the clock only with the scheduler's ticks.
  next_clock_reading_ = next_time_for_chore(start, std::chrono::milliseconds(3), 20);
}

void Census::search(int pid, Timestamp end) {
  KnownProcess& process = processes_.at(pid);
  if (process.unexplained > kWorthASearch && !process.searched_for) {
    process.searched_for = process.unexplained;
    std::vector<std::pair<Timestamp, int>> parked;
    for (const int tid : process.tids) {
      if (!active_.contains(tid)) parked.emplace_back(threads_.at(tid).active_at, tid);
    }
    std::ranges::sort(parked);
    for (const auto& [active_at, tid] : parked) process.to_search.push_back(tid);
  }
  while (process.unexplained > kWorthASearch && !process.to_search.empty()) {
    if (monotonic_now() >= end) return;
    if (KnownThread* thread = find(process.to_search.back())) refresh(*thread);
    process.to_search.pop_back();
  }
  if (process.unexplained > kWorthASearch) {
    // No known thread has used it: it is of one that has ended, or that has not been found yet.
    process.unexplained -= std::min(process.unexplained, *process.searched_for);
    for (const int tid : procfs::threads(pid)) add_thread(pid, tid, true);
  }
  process.to_search.clear();
  process.searched_for.reset();
  restless_.erase(pid);
}

void Census::park_idle_threads() {
  const Timestamp now = monotonic_now();
  const Duration idle = active_.size() > kManyActive ? kIdleBeforeParking / 10 : kIdleBeforeParking;
  for (auto next = active_.begin(); next != active_.end() && active_.size() > kAlwaysActive;) {
    KnownThread& thread = threads_.at(*next);
    const bool stays = thread.scheduling.state == 'R' || thread.use_at_look != thread.use ||
                       now - thread.active_at < idle;
    if (!stays) thread.files.rest();
    next = stays ? std::next(next) : active_.erase(next);
  }
}

void Census::update() {
  if (KnownThread* first = before_exec_ ? find(options_.pid) : nullptr) read_status(*first);
  add_newcomers();
  if (monotonic_now() >= next_clock_reading_) read_clocks();
  const Timestamp end =
      monotonic_now() + std::min<Duration>(options_.interval / 4, std::chrono::milliseconds(1));
  while (!restless_.empty() && monotonic_now() < end) search(*restless_.begin(), end);
  park_idle_threads();
  drop_ended_processes();
}

void Census::update_all() {
  for (auto next = threads_.begin(); next != threads_.end();) {
    KnownThread& thread = (next++)->second;
    // A leader that has exited stays in /proc until its parent waits for it.
    const auto status = thread.tid == thread.pid ? thread.files.status() : std::nullopt;
    status&& has_exited(*status) ? remove(thread) : void(refresh(thread));
  }
  drop_ended_processes();
}

void Census::read_children_time() {
  const auto first = processes_.find(options_.pid);
  if (first == processes_.end()) return;
  const std::optional<procfs::Status> status = procfs::status(options_.pid, options_.pid);
  const std::optional<Duration> own = read_clock(first->second.clock);
  if (status && own) family_time_ = *own + status->children_time;
}

Duration Census::cpu_time() {
  read_clocks();
  read_children_time();
  return std::max(clocked_time_, family_time_ - family_time_before_);
}

}  // namespace stackwire::native
