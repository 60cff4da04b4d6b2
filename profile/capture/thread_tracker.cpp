#include "profile/capture/thread_tracker.h"
#include "profile/model/copy.h"
#include "profile/model/waits.h"

#include <bit>
#include <utility>

namespace stackwire::native {
namespace {
using To = SwitchRecord::To;

/// The stack of a wait that has lasted this long has been read, if it can be read at all.
constexpr Duration kTimeToExplain = std::chrono::milliseconds(20);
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
  if (const auto* taken = std::get_if<SampleRecord>(&record.body))
    thread.samples_count_kernel_time = taken->counts_kernel_time;
  // Such a sample comes from a stop, and is dated back by the CPU time that it stands for.
  if (thread.samples_count_kernel_time) thread.stopped_at = sample.end();
  if (!thread.is_polled && timing_.user_only_period > Duration{})
    settle(record.tid, thread, record.time);
  if (thread.state) thread.time_sampled += sample.duration;
  if (std::exchange(thread.may_lack_samples, false)) thread.time_sampled = thread.time_on_cpu;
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
  // A thread other than the leader that calls exec gives up its id, and no exit is reported for it.
  if (processes_[thread.pid].live_threads > (thread.exited ? 0 : 1)) {
    for (const auto& [tid, other] : threads_) {
      if (other.pid == thread.pid && tid != record.tid) exit({record.time, other.pid, tid});
    }
  }
  thread.name = name;
  thread.exited = false;  // A thread that calls exec takes the id of its leader, which has exited.
  processes_[thread.pid] = {std::string(name), 1};
  if (timing_.with_switches && !thread.state) switch_to(record, {To::running});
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
  if (record.pid != parent.parent_pid) thread.forker_tid = parent.parent_tid;
  if (const auto forker = threads_.find(parent.parent_tid); forker != threads_.end()) {
    thread.name = forker->second.name;
  }
  if (is_new && timing_.with_switches) switch_to(record, {To::runnable});
  return is_new;
}

void ThreadTracker::exit(const Record& record) {
  const auto found = threads_.find(record.tid);
  if (found == threads_.end() || std::exchange(found->second.exited, true)) return;
  ThreadState& thread = found->second;
  settle(record.tid, thread, record.time);
  thread.state.reset();
  thread.explanation.reset();
  if (const auto forker = threads_.find(thread.forker_tid); forker != threads_.end()) {
    std::optional<Explanation>& waiting = forker->second.explanation;
    if (waiting && waiting->cause == WaitCause::child && !waiting->ender)
      waiting->ender = {thread.pid, record.tid};
  }
  count_if_missed(thread);
  std::size_t& live = processes_[thread.pid].live_threads;
  if (live > 0) --live;
}

void ThreadTracker::count_if_missed(const ThreadState& thread) {
  if (thread.time_sampled > Duration{} || !timing_.with_switches ||
      timing_.pacing != Pacing::cpu_clock)
    return;
  if (const std::uint64_t missed = missed_.add(thread.time_on_cpu); missed != 0) {
    builder_.lose(loss::kThreadNotSampled, missed);
    builder_.warn(
        "Some threads ended before their first sample, so their stacks are missing. A higher rate "
        "sees shorter threads.");
  }
}

bool ThreadTracker::has_threads(std::int32_t pid) const {
  const auto process = processes_.find(pid);
  return process != processes_.end() && process->second.live_threads > 0;
}

void ThreadTracker::switch_to(const Record& record, const SwitchRecord& change) {
  // Every CPU's idle task has id 0.
  if (record.tid <= 0 || record.time == Timestamp{}) return;
  ThreadState& thread = thread_of(record);
  if (thread.exited) return;
  // If its first news is that it got a CPU, it was waiting for one.
  if (thread.state == To::runnable && change.to == To::running && !change.is_polled)
    thread.state = To::preempted;
  settle(record.tid, thread, record.time);
  thread.is_polled = change.is_polled;
  if (change.cpu) thread.cpus |= std::uint64_t{1} << (*change.cpu % 64);
  if (change.count == 0 && thread.state == change.to) return;
  thread.state = change.to;
  thread.state_began = record.time;
  thread.waits_begun = change.count;
  thread.explanation.reset();
  thread.state_since = std::max(thread.state_since, record.time);
}

void ThreadTracker::settle(std::int32_t tid, ThreadState& thread, Timestamp now) {
  if (!thread.state || now <= thread.state_since) return;
  const TimeRange time{std::exchange(thread.state_since, now), now};
  const ThreadIndex index = index_in_builder(tid, thread);
  builder_.watch(index, time);
  if (thread.state == To::blocked || thread.state == To::preempted) add_wait(index, thread, time);
  if (thread.state != To::running) return;
  thread.time_on_cpu += time.length();
  if (timing_.user_only_period > Duration{} && !thread.samples_count_kernel_time)
    add_kernel_time(index, thread, time);
}

void ThreadTracker::add_wait(ThreadIndex index, ThreadState& thread, TimeRange time) {
  // The scheduler reports the sampler's stop as a block, but the program was ready to go on.
  const bool was_stopped = !thread.is_polled && thread.stopped_at &&
                           TimeRange{thread.state_began, time.end}.contains(*thread.stopped_at);
  const bool is_blocked = thread.state == To::blocked && !was_stopped;
  Wait wait{.time = time,
            .kind = is_blocked ? WaitKind::blocked : WaitKind::preempted,
            .count = std::exchange(thread.waits_begun, 0)};
  if (thread.explanation && !was_stopped) {
    restore_explanations();
    wait.stack = thread.explanation->stack;
    wait.labels = thread.explanation->labels;
    const std::optional<KernelThreadId>& ender = thread.explanation->ender;
    if (const auto other = ender ? threads_.find(ender->tid) : threads_.end();
        other != threads_.end()) {
      wait.ended_by = index_in_builder(other->first, other->second);
    }
  } else if (wait.kind == WaitKind::blocked && timing_.with_wait_stacks &&
             (wait.count > 1 || time.end - thread.state_began < kTimeToExplain)) {
    wait.stack = builder_.stack(StackId::idle, builder_.function(kShortWaitsFunction));
  }
  builder_.add_wait(index, wait);
}

void ThreadTracker::add_kernel_time(ThreadIndex index, ThreadState& thread, TimeRange running) {
  // A thread has a clock on each CPU, and each may hold up to a period that is still to be sampled.
  const Duration period = timing_.user_only_period;
  const Duration unsampled =
      thread.time_on_cpu - thread.time_sampled - period * std::max(std::popcount(thread.cpus), 1);
  if (unsampled < period || thread.may_lack_samples) return;
  thread.time_sampled += unsampled;
  builder_.add_sample(
      index, {.time = std::max(running.start, running.end - unsampled - period),
              .stack = builder_.stack(StackId::idle, builder_.function(kKernelTimeFunction)),
              .duration = unsampled,
              .weight = 0});
}

void ThreadTracker::forget_unsampled_time() {
  for (auto& [tid, thread] : threads_) thread.may_lack_samples = true;
}

void ThreadTracker::explain_wait(const Record& record, StackId stack, const WaitFacts& facts) {
  const auto found = threads_.find(record.tid);
  if (found == threads_.end()) return;
  ThreadState& thread = found->second;
  if (thread.state != To::blocked || record.time < thread.state_began) return;
  restore_explanations();
  // A lock has changed hands, so the time until now goes to the earlier holder.
  if (thread.explanation) settle(record.tid, thread, record.time);

  const WaitCause cause = facts.is_certain
                              ? facts.cause
                              : cause_in_frames(builder_.draft(), stack).value_or(facts.cause);
  const bool agrees = cause == facts.cause;
  thread.explanation = {
      .stack = stack,
      .labels =
          wait_labels(builder_, cause, agrees || cause == WaitCause::lock ? facts.object : ""),
      .cause = cause,
      .ender = agrees ? facts.ender : std::nullopt};
}

void ThreadTracker::copy_explanations(StackCopier& copier) {
  for (auto& [tid, thread] : threads_) {
    if (!thread.explanation) continue;
    thread.explanation->stack = copier.copy_stack(thread.explanation->stack);
    thread.explanation->labels = copier.copy_labels(thread.explanation->labels);
  }
}

void ThreadTracker::carry_explanations() {
  if (carried_) return;
  StackCopier copier(carried_.emplace(), builder_.draft());
  copy_explanations(copier);
}

void ThreadTracker::restore_explanations() {
  if (!carried_) return;
  StackCopier copier(builder_, carried_->draft());
  copy_explanations(copier);
  carried_.reset();
}

void ThreadTracker::close_batch(Timestamp now) {
  for (auto& [tid, thread] : threads_) {
    // A wait that has just begun is left for the next batch, which may bring its stack.
    const bool is_young = thread.state == To::blocked && !thread.explanation &&
                          now - thread.state_began < kTimeToExplain;
    if (!thread.is_polled && !(is_young && timing_.with_wait_stacks)) settle(tid, thread, now);
  }
  for (auto& [tid, thread] : threads_) {
    write_names(thread);
    thread.index.reset();
  }
  carry_explanations();
  std::erase_if(threads_, [](const auto& entry) { return entry.second.exited; });
  std::erase_if(processes_, [](const auto& entry) { return entry.second.live_threads == 0; });
}

}  // namespace stackwire::native
