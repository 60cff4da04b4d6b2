#include "profile/capture/ledger.h"

#include <utility>

#include "profile/native/splice/splicer.h"

namespace stackwire::native {

void Ledger::add(const Record& record) {
  if (!began_ && record.time != Timestamp{}) began_ = last_closed_ = record.time;
  std::visit([&](const auto& body) { on(record, body); }, record.body);
}

Ledger::ThreadState* Ledger::find_thread(std::int32_t tid) {
  const auto found = threads_.find(tid);
  if (found == threads_.end()) return nullptr;
  resume(found->second);
  return &found->second;
}

Ledger::ThreadState& Ledger::thread_of(std::int32_t pid, std::int32_t tid) {
  const auto [entry, added] = threads_.try_emplace(tid);
  ThreadState& thread = entry->second;
  resume(thread);
  // The kernel gives pid -1 to the last moments of a thread.
  if (added || (thread.pid != pid && pid >= 0)) {
    if (!added) retire(thread);
    thread = {.pid = pid, .tid = tid};
    ++processes_[pid].live_threads;
  }
  if (options_.cpu_rules && !thread.cpu)
    thread.cpu = std::make_unique<CpuAccount>(*options_.cpu_rules);
  return thread;
}

Ledger::ThreadState& Ledger::main_thread_of(std::int32_t pid) {
  const auto [entry, added] = threads_.try_emplace(pid);
  if (added) entry->second = {.pid = pid, .tid = pid, .exited = true, .has_sample = true};
  return entry->second;
}

bool Ledger::is_alive(std::int32_t tid) const {
  const auto thread = threads_.find(tid);
  return thread != threads_.end() && !thread->second.exited;
}

bool Ledger::has_threads(std::int32_t pid) const {
  const auto process = processes_.find(pid);
  return process != processes_.end() && process->second.live_threads > 0;
}

void Ledger::add_sample(const Record& record, Sample sample) {
  const auto& taken = std::get<SampleRecord>(record.body);
  if (taken.wait) {
    if (ThreadState* thread = find_thread(record.tid))
      explain_wait(*thread, record.time, sample.stack, *taken.wait);
    return;
  }
  const auto amount = static_cast<std::int64_t>(std::min<std::uint64_t>(taken.period, kMaxTotal));
  if (taken.origin == SampleOrigin::page_fault) {
    sample.value = amount;
    const MetricId metric = builder_.metric({std::string(kResidentGrowthMetric), Unit::bytes});
    return builder_.add_sample(index_in_builder(thread_of(record.pid, record.tid)), metric, sample);
  }
  if (!builder_.draft()[builder_.usual_metric()].is_time()) {
    sample.value = amount;
  } else if (options_.pacing == Pacing::cpu_clock) {
    sample.duration = Duration(amount);
  }
  ThreadState& thread = thread_of(record.pid, record.tid);
  thread.has_sample |= taken.origin != SampleOrigin::unread_tick;
  thread.life.add_sample(record.time, stretches_);
  write_stretches(thread);
  if (thread.cpu) {
    if (taken.cpu) thread.cpu->note_cpu(*taken.cpu);
    thread.cpu->add_sample(sample, taken.origin, thread.life.has_switches());
  } else {
    coverage_.used += std::min(sample.duration, kMaxTime - coverage_.used);
    builder_.add_sample(index_in_builder(thread), sample);
  }
}

void Ledger::explain_wait(ThreadState& thread, Timestamp time, StackId stack,
                          const WaitFacts& facts) {
  const WaitCause cause = facts.is_certain
                              ? facts.cause
                              : cause_in_frames(builder_.draft(), stack).value_or(facts.cause);
  const bool agrees = cause == facts.cause;
  // A futex's variable is still the object once the frames have shown that it is a lock.
  const bool has_object = agrees || (cause == WaitCause::lock && facts.cause != WaitCause::poll);
  const LabelSetId labels =
      options_.is_wall ? LabelSetId::none
                       : wait_labels(builder_, cause, has_object ? facts.object : "", facts.peer);
  const WaitExplanation explanation{stack, labels, cause, agrees ? facts.ender : std::nullopt,
                                    time};
  if (thread.life.is_running_by_polls()) return thread.short_waits.add_between_polls(explanation);
  thread.life.explain(time, explanation, stretches_);
  write_stretches(thread);
}

void Ledger::add_await(std::int32_t pid, const Sample& sample) {
  builder_.add_sample(index_in_builder(main_thread_of(pid)),
                      builder_.metric({std::string(kAwaitMetric)}), sample);
}

void Ledger::mention(std::int32_t tid) {
  if (const auto thread = threads_.find(tid); thread != threads_.end())
    index_in_builder(thread->second);
}

void Ledger::on(const Record& record, const NameRecord& name) {
  ThreadState& thread = thread_of(record.pid, record.tid);
  ProcessState& process = processes_[thread.pid];
  thread.name = name.name;
  if (name.exec || !name.subject.empty()) process.subject = name.subject;
  if (!name.cgroup.empty()) process.cgroup = name.cgroup;
  // A main thread that renames itself says what it does, not what the program is.
  if (name.exec || (record.pid == record.tid && process.name.empty())) process.name = name.name;
  if (!name.exec) return;
  // A thread other than the leader that calls exec gives up its id, and no exit is reported for it.
  if (process.live_threads > (thread.exited ? 0 : 1)) {
    for (const auto& [tid, other] : threads_) {
      if (other.pid == thread.pid && tid != record.tid)
        on({record.time, other.pid, tid}, ExitRecord{});
    }
  }
  thread.exited = false;  // A thread that calls exec takes the id of its leader, which has exited.
  process.live_threads = 1;
  if (options_.with_switches && !thread.life.has_switches()) on(record, SwitchRecord{});
}

void Ledger::on(const Record& record, const ForkRecord& fork) {
  if (is_alive(record.tid)) return;
  if (ThreadState* earlier = find_thread(record.tid)) {
    retire(*earlier);
    threads_.erase(record.tid);
  }
  // perf makes up a record with no time for each thread that it finds already running.
  const bool is_new = record.time != Timestamp{};
  if (is_new && record.pid != fork.parent_pid) {
    const ProcessState& parent = processes_[fork.parent_pid];
    // The init process moves each child to another cgroup.
    processes_[record.pid] = {.name = parent.name,
                              .cgroup = fork.parent_pid == 1 ? "" : parent.cgroup};
  }
  ThreadState& thread = thread_of(record.pid, record.tid);
  if (record.pid != fork.parent_pid) thread.forker_tid = fork.parent_tid;
  if (const auto forker = threads_.find(fork.parent_tid); forker != threads_.end())
    thread.name = forker->second.name;
  if (is_new && options_.with_switches) on(record, SwitchRecord{SwitchRecord::To::runnable});
}

void Ledger::on(const Record& record, const ExitRecord& /*exit*/) {
  if (!is_alive(record.tid)) return;
  ThreadState& thread = *find_thread(record.tid);
  thread.exited = true;
  thread.life.exit(record.time, stretches_);
  write_stretches(thread);
  if (ThreadState* forker = find_thread(thread.forker_tid)) {
    std::optional<WaitExplanation>& waiting = forker->life.explanation();
    if (waiting && waiting->cause == WaitCause::child && !waiting->ender)
      waiting->ender = {thread.pid, record.tid};
  }
  std::size_t& live = processes_[thread.pid].live_threads;
  if (live > 0) --live;
}

void Ledger::on(const Record& record, const SwitchRecord& change) {
  // Every CPU's idle task has id 0.
  if (record.tid <= 0 || record.time == Timestamp{}) return;
  // The record of a failed read does not come from the kernel, so it can follow the thread's exit.
  if (change.is_failed_read() && !is_alive(record.tid)) return;
  ThreadState& thread = thread_of(record.pid, record.tid);
  if (thread.exited) return;
  thread.life.add_switch(record.time, change.to, stretches_);
  write_stretches(thread);
  if (thread.cpu && change.cpu) thread.cpu->note_cpu(*change.cpu);
}

void Ledger::on(const Record& record, CpuReading reading) {
  // A reading that has overtaken its thread's exit record must not bring the thread back.
  if (!reading.is_baseline && !is_alive(record.tid)) return;
  ThreadState& thread = thread_of(record.pid, record.tid);
  if (reading.schedule) options_.with_switches = false;
  thread.life.add_reading(record.time, reading, stretches_);
  write_stretches(thread);
  if (options_.is_wall && reading.cpu_time > Duration{}) {
    // The time that a thread was kept from running is shared out as its CPU time is.
    const Duration awake =
        reading.cpu_time + reading.queued_time + thread.life.total(Activity::stopped);
    if (reading.kernel_time) {
      reading.kernel_time = std::chrono::duration_cast<Duration>(*reading.kernel_time *
                                                                 (1.0 * awake / reading.cpu_time));
    }
    reading.cpu_time = awake;
  }
  reading.is_exact |= thread.life.is_off_cpu();
  if (thread.cpu) thread.cpu->add_reading(record.time, reading);
}

void Ledger::on(const Record& record, const ProcessReading& reading) {
  if (reading.with_descendants) {
    root_pid_ = record.pid;
    if (record.pid == 0) processes_[0].name = "(short-lived processes)";
    tree_clock_.reading = reading.cpu_time;
  } else if (const auto process = processes_.find(record.pid); process != processes_.end()) {
    process->second.clock.reading = reading.cpu_time;
    process->second.kernel_time = reading.kernel_time;
  }
}

void Ledger::on(const Record& record, const StopRecord& stop) {
  if (is_alive(record.tid)) find_thread(record.tid)->life.add_stop(record.time, stop);
}

void Ledger::on(const Record& record, const CounterRecord& counter) {
  if (!processes_.contains(record.pid)) return;
  // Viewers draw a counter beside a thread, and the process gets its name with one.
  index_in_builder(main_thread_of(record.pid));
  builder_.add_counter(
      {builder_.process(record.pid), counter.name, counter.unit, {{record.time, counter.value}}});
}

void Ledger::on(const Record& /*record*/, const LossRecord& lost) {
  if (lost.count > 0) builder_.lose(lost.cause, lost.count);
  if (lost.explanation) builder_.warn(*lost.explanation);
  const bool keeps_ticks = lost.cause == loss::kThreadNotSampled ||
                           lost.cause == loss::kAllocationsDropped ||
                           lost.cause == loss::kScriptFramesUnread;
  if (keeps_ticks || !options_.cpu_rules) return;
  for (auto& [tid, thread] : threads_) {
    if (thread.cpu) thread.cpu->note_lost_samples();
  }
}

void Ledger::on(const Record& record, const MarkerRecord& marker) {
  builder_.add_marker({marker.name, marker.track, {record.time, record.time}});
}

}  // namespace stackwire::native
