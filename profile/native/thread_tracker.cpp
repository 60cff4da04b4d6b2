#include "profile/native/thread_tracker.h"

#include <utility>

namespace stackwire::native {
namespace {
using To = SwitchRecord::To;
}  // namespace

ThreadTracker::ThreadState& ThreadTracker::thread_of(const Record& record) {
  const auto [entry, added] = threads_.try_emplace(record.tid);
  ThreadState& thread = entry->second;
  // The kernel gives pid -1 to the last moments of a thread.
  if (added || (thread.pid != record.pid && record.pid >= 0)) {
    write_names(thread);
    thread = {.pid = record.pid};
    ++processes_[record.pid].live_threads;
  }
  return thread;
}

ThreadIndex ThreadTracker::index_in_builder(std::int32_t tid, ThreadState& thread) {
  if (!thread.index) {
    thread.index = builder_.thread(builder_.process(thread.pid), static_cast<std::uint32_t>(tid),
                                   timing_.pacing);
    builder_.set_nominal_period(*thread.index, timing_.nominal_period);
  }
  return *thread.index;
}

void ThreadTracker::write_names(const ThreadState& thread) {
  if (!thread.index) return;
  builder_.set_name(*thread.index, thread.name);
  builder_.set_name(builder_.process(thread.pid), processes_[thread.pid].name);
}

void ThreadTracker::add_sample(const Record& record, Sample sample, std::uint64_t period) {
  const auto amount = static_cast<std::int64_t>(std::min<std::uint64_t>(period, kMaxTotal));
  if (!builder_.draft()[builder_.usual_metric()].is_time()) {
    sample.value = amount;
  } else if (timing_.pacing == Pacing::cpu_clock) {
    sample.duration = Duration(amount);
  }
  ThreadState& thread = thread_of(record);
  if (thread.state == To::runnable) thread.state = To::running;
  thread.has_sample = true;
  builder_.add_sample(index_in_builder(record.tid, thread), sample);
}

void ThreadTracker::rename(const Record& record, std::string_view name) {
  ThreadState& thread = thread_of(record);
  thread.name = name;
  // A main thread that renames itself says what it does, not what the program is.
  std::string& program = processes_[thread.pid].name;
  if (record.pid == record.tid && program.empty()) program = name;
}

void ThreadTracker::exec(const Record& record, std::string_view name) {
  ThreadState& thread = thread_of(record);
  thread.name = name;
  thread.exited = false;  // A thread that calls exec takes the id of its leader, which has exited.
  processes_[thread.pid] = {std::string(name), 1};
  if (timing_.with_switches && !thread.state) switch_to(record, To::running);
}

bool ThreadTracker::fork(const Record& record, const ForkRecord& parent) {
  if (const auto earlier = threads_.find(record.tid); earlier != threads_.end()) {
    if (!earlier->second.exited) return false;
    write_names(earlier->second);
    threads_.erase(earlier);
  }
  // perf makes up a record with no time for each thread that it finds already running.
  const bool is_new = record.time != Timestamp{};
  if (is_new && record.pid != parent.parent_pid)
    processes_[record.pid] = {processes_[parent.parent_pid].name};
  ThreadState& thread = thread_of(record);
  if (const auto forker = threads_.find(parent.parent_tid); forker != threads_.end()) {
    thread.name = forker->second.name;
  }
  if (is_new && timing_.with_switches) switch_to(record, To::runnable);
  return is_new;
}

void ThreadTracker::exit(const Record& record) {
  const auto found = threads_.find(record.tid);
  if (found == threads_.end() || std::exchange(found->second.exited, true)) return;
  ThreadState& thread = found->second;
  settle(record.tid, thread, record.time);
  thread.state.reset();
  count_if_missed(thread);
  std::size_t& live = processes_[thread.pid].live_threads;
  if (live > 0) --live;
}

void ThreadTracker::count_if_missed(const ThreadState& thread) {
  if (thread.has_sample || !timing_.with_switches || timing_.pacing != Pacing::cpu_clock) return;
  if (const std::uint64_t missed = missed_.add(thread.time_on_cpu); missed != 0) {
    builder_.lose(loss::kThreadNotSampled, missed);
    builder_.warn(
        "Some threads ended before their first sample, so their time is missing. A higher rate "
        "sees shorter threads.");
  }
}

bool ThreadTracker::has_threads(std::int32_t pid) const {
  const auto process = processes_.find(pid);
  return process != processes_.end() && process->second.live_threads > 0;
}

void ThreadTracker::switch_to(const Record& record, To state) {
  // Every CPU's idle task has id 0.
  if (record.tid <= 0 || record.time == Timestamp{}) return;
  ThreadState& thread = thread_of(record);
  if (thread.exited) return;
  // If its first news is that it got a CPU, it was waiting for one.
  if (thread.state == To::runnable && state == To::running) thread.state = To::preempted;
  settle(record.tid, thread, record.time);
  thread.state = state;
  thread.waits_begun = 1;
  thread.state_since = std::max(thread.state_since, record.time);
}

void ThreadTracker::settle(std::int32_t tid, ThreadState& thread, Timestamp now) {
  if (!thread.state || now <= thread.state_since) return;
  const TimeRange time{std::exchange(thread.state_since, now), now};
  const ThreadIndex index = index_in_builder(tid, thread);
  builder_.watch(index, time);
  if (thread.state == To::running) thread.time_on_cpu += time.length();
  if (thread.state == To::blocked || thread.state == To::preempted) {
    builder_.add_wait(
        index, {.time = time,
                .kind = thread.state == To::blocked ? WaitKind::blocked : WaitKind::preempted,
                .count = std::exchange(thread.waits_begun, 0)});
  }
}

void ThreadTracker::close_batch(Timestamp now) {
  for (auto& [tid, thread] : threads_) {
    settle(tid, thread, now);
    write_names(thread);
    thread.index.reset();
  }
  std::erase_if(threads_, [](const auto& entry) { return entry.second.exited; });
  std::erase_if(processes_, [](const auto& entry) { return entry.second.live_threads == 0; });
}

}  // namespace stackwire::native
