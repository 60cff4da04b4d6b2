// The part of the ledger that writes a batch.
#include <utility>

#include "profile/base/check.h"
#include "profile/capture/ledger.h"
#include "profile/capture/similar_threads.h"

namespace stackwire::native {
namespace {

using std::chrono::milliseconds;

constexpr DiagnosticKind kTimeWithoutStack{
    "cpu_time_without_stack",
    "{} ms of CPU time ({}%) has no sample. {} threads ended before their first sample."};
constexpr DiagnosticKind kTimeMissedByPtrace{
    "cpu_time_missed_by_ptrace",
    "{} ms of CPU time ({}%) has no stack, so shares may be off. ptrace has to catch a thread "
    "while it runs, and misses those that run only briefly. perf events miss less."};
constexpr DiagnosticKind kTimeOnFewSamples{
    "cpu_time_on_few_samples",
    "Shares may be off: {}% of the CPU time rests on a few samples. ptrace rarely caught the "
    "threads in their own code, which happens when the cores are busy or system calls are "
    "frequent."};
constexpr DiagnosticKind kFramesSeldomRead{
    kTimeOnFewSamples.code,
    "Shares may be off: {}% of the CPU time rests on a few samples. Script frames could seldom be "
    "read, which happens when the cores are busy or the stacks are very deep."};

}  // namespace

ThreadIndex Ledger::index_in_builder(ThreadState& thread) {
  if (!thread.index) {
    thread.index = builder_.thread(builder_.process(thread.pid),
                                   static_cast<std::uint32_t>(thread.tid), options_.pacing);
  }
  return *thread.index;
}

StackId Ledger::heading(const FunctionView& function) {
  return builder_.stack(StackId::idle, builder_.function(function));
}

void Ledger::write_stretches(ThreadState& thread) {
  for (const Stretch& stretch : stretches_) {
    if (stretch.is_on_cpu && thread.cpu) thread.cpu->add_running(stretch.time);
    if (!options_.is_wall) {
      builder_.watch(index_in_builder(thread), stretch.time,
                     stretch.activity == Activity::stopped ? stretch.time.length() : Duration{});
    }
    if (stretch.activity == Activity::blocked) {
      if (!options_.with_wait_stacks || !thread.short_waits.add(stretch))
        write_wait(thread, stretch, false);
    } else if (stretch.activity == Activity::preempted && !options_.is_wall) {
      builder_.add_wait(
          index_in_builder(thread),
          {.time = stretch.time, .kind = WaitKind::preempted, .count = stretch.count});
    }
  }
  stretches_.clear();
}

void Ledger::write_wait(ThreadState& thread, const Stretch& stretch, bool is_estimated) {
  Wait wait{.time = stretch.time, .count = stretch.count};
  if (const std::optional<WaitExplanation>& explanation = stretch.explanation) {
    wait.stack = explanation->stack;
    wait.labels = explanation->labels;
    wait.is_estimated = is_estimated;
    const auto ender = explanation->ender ? threads_.find(explanation->ender->tid) : threads_.end();
    if (ender != threads_.end() && !options_.is_wall)
      wait.ended_by = index_in_builder(ender->second);
    if (wait.ended_by && explanation->cause == WaitCause::lock && !is_estimated) {
      wait.unconfirmed =
          std::clamp(wait.time.end - explanation->read_at, Duration{}, wait.time.length());
    }
  } else if (options_.with_wait_stacks && (stretch.is_short || options_.is_wall)) {
    wait.stack = heading(stretch.is_short ? kShortWaitsFunction : kNoStackFunction);
  }
  if (options_.is_wall) return write_wall_time(thread, wait.time, wait.stack);
  builder_.add_wait(index_in_builder(thread), wait);
}

void Ledger::write_wall_time(ThreadState& thread, TimeRange time, StackId stack) {
  // A recording begins a moment after its capture, and drops any sample that starts before then. A
  // long wait is therefore split, so that only its first milliseconds can be dropped.
  const Timestamp cut = began_.value_or(time.start) + milliseconds(10);
  if (time.start < cut && cut < time.end) {
    builder_.add_sample(index_in_builder(thread), {time.start, stack, cut - time.start});
    time.start = cut;
  }
  builder_.add_sample(index_in_builder(thread), {time.start, stack, time.length()});
}

void Ledger::write_spread(ThreadState& thread, StackId stack, TimeRange within, Duration amount) {
  // A recording takes only the samples that start inside it, so each is short.
  const Duration::rep count = std::min<Duration::rep>(amount / milliseconds(4) + 1, 1024);
  for (Duration::rep i = 0; i < count; ++i) {
    builder_.add_sample(index_in_builder(thread),
                        {.time = within.start + within.length() / count * i,
                         .stack = stack,
                         .duration = amount / count + (i == 0 ? amount % count : Duration{}),
                         .count = 0});
  }
}

void Ledger::settle(ThreadState& thread, bool is_final) {
  STACKWIRE_ASSERT(thread.life.is_balanced());
  for (const Stretch& wait : thread.short_waits.take_estimates(last_closed_))
    write_wait(thread, wait, true);
  const bool was_missed = thread.exited && !std::exchange(thread.has_sample, true);
  missed_threads_ += was_missed ? 1 : 0;
  if (thread.cpu) {
    ProcessState& process = processes_[thread.pid];
    const Duration room =
        process.kernel_time.value_or(kMaxTime) + milliseconds(20) - process.kernel_time_shown;
    const CpuAccount::Entries entries = thread.cpu->settle(is_final, room);
    STACKWIRE_ASSERT(is_final ? thread.cpu->undecided() == Duration{}
                              : thread.cpu->undecided() >= Duration{});
    for (const Sample& sample : entries.samples)
      builder_.add_sample(index_in_builder(thread), sample);
    for (const TimeRange& time : entries.kernel)
      write_spread(thread, heading(kKernelTimeFunction), time, time.length());
    for (const TimeRange& time : entries.unattributed)
      unattributed_.push_back({&thread, time, time.length()});
    const CpuAccount::Totals& totals = thread.cpu->totals();
    const CpuAccount::Totals before = std::exchange(thread.written, totals);
    process.kernel_time_shown +=
        totals.kernel + totals.claimed_in_kernel - before.kernel - before.claimed_in_kernel;
    for (Duration* sum : {&process.clock.explained, &tree_clock_.explained, &coverage_.used})
      *sum += totals.used - before.used;
    coverage_.unattributed += totals.unattributed - before.unattributed;
    coverage_.doubtful += totals.doubtful - before.doubtful;
  } else if (was_missed && options_.pacing == Pacing::cpu_clock) {
    const Duration ran = std::min(thread.life.total(Activity::running), kMaxTime - coverage_.used);
    coverage_.used += ran;
    coverage_.unattributed += ran;
  }
}

void Ledger::retire(ThreadState& thread) {
  settle(thread, true);
  write_unattributed();
  write_names(thread);
}

void Ledger::write_names(const ThreadState& thread) {
  if (!thread.index) return;
  const ProcessState& process = processes_[thread.pid];
  builder_.set_name(*thread.index, thread.name);
  builder_.set_name(builder_.process(thread.pid), process.name);
  builder_.set_subject(builder_.process(thread.pid), process.subject);
  builder_.set_cgroup(builder_.process(thread.pid), process.cgroup);
}

void Ledger::settle_clock(std::int32_t pid, ClockAccount& clock, Timestamp now, bool is_final) {
  // The clock and the threads are not read at the same moment, so a difference counts only if it
  // lasts for two batches.
  const std::optional<Duration> reading = std::exchange(clock.reading, std::nullopt);
  const Duration gap = reading.value_or(Duration{}) - clock.explained;
  const Duration lasting = is_final ? gap : std::min(gap, clock.earlier_gap);
  clock.earlier_gap = gap - std::max(lasting, Duration{});
  if (lasting <= Duration{} || options_.is_wall) return;
  const bool is_tree = &clock == &tree_clock_;
  clock.explained += lasting;
  if (!is_tree) tree_clock_.explained += lasting;
  coverage_.used += lasting;
  const TimeRange within{last_closed_, std::max(now, last_closed_)};
  // perf events see all of a thread but its last moments in the kernel, where memory is freed.
  if (!is_tree && options_.cpu_rules && options_.cpu_rules->has_ticks &&
      (options_.with_switches || !has_threads(pid))) {
    write_spread(main_thread_of(pid), heading(kKernelTimeFunction), within, lasting);
  } else {
    coverage_.unattributed += lasting;
    unattributed_.push_back({&main_thread_of(pid), within, lasting});
  }
}

void Ledger::estimate_callers_of_unattributed() {
  // Stops favour system calls, so the threads that they catch do not represent the others.
  if (unattributed_.empty() || !options_.cpu_rules || !options_.cpu_rules->has_ticks) return;
  const auto has_run = [](const ThreadState& thread) { return thread.exited && thread.cpu; };
  const auto is_sampled = [](const ThreadState& thread) {
    return thread.cpu->totals().sampled > Duration{};
  };
  const auto traits_of = [](const ThreadState& thread) {
    return SimilarThreads::Traits{thread.pid, thread.name, thread.cpu->totals().used};
  };
  SimilarThreads similar;
  for (const auto& [tid, thread] : threads_) {
    if (!has_run(thread)) continue;
    similar.add(traits_of(thread),
                is_sampled(thread) ? std::optional(thread.cpu->last_sample().stack) : std::nullopt);
  }
  for (Unattributed& time : unattributed_) {
    if (has_run(*time.thread) && !is_sampled(*time.thread))
      time.callers = similar.next_stack_for(traits_of(*time.thread));
  }
}

void Ledger::write_unattributed() {
  // Every program has a few milliseconds of unattributed time, which would only distract.
  if (coverage_.unattributed > std::max<Duration>(milliseconds(20), coverage_.used / 100)) {
    estimate_callers_of_unattributed();
    for (const auto& [thread, within, amount, callers] : unattributed_) {
      write_spread(*thread, builder_.stack(callers, builder_.function(kNotSampledFunction)), within,
                   amount);
    }
  }
  unattributed_.clear();
}

void Ledger::report_coverage() {
  const CpuAccount::Totals totals = std::exchange(coverage_, {});
  const std::uint64_t missed_threads = std::exchange(missed_threads_, 0);
  const auto matters = [&](Duration part) {
    return totals.used >= part && part > std::max<Duration>(milliseconds(30), totals.used / 20);
  };
  const auto percent = [&](Duration part) { return static_cast<int>(100.0 * part / totals.used); };
  const bool has_ticks = !options_.cpu_rules || options_.cpu_rules->has_ticks;
  if (matters(totals.doubtful))
    builder_.warn((has_ticks ? kFramesSeldomRead : kTimeOnFewSamples)(percent(totals.doubtful)));
  if (!matters(totals.unattributed)) return;
  if (missed_threads > 0) builder_.lose(loss::kThreadNotSampled, missed_threads);
  const auto length = totals.unattributed / milliseconds(1);
  builder_.warn(has_ticks ? kTimeWithoutStack(length, percent(totals.unattributed), missed_threads)
                          : kTimeMissedByPtrace(length, percent(totals.unattributed)));
}

void Ledger::copy_stacks(ThreadState& thread, StackCopier& copier) {
  const auto copy = [&copier](auto& held) {
    held.stack = copier.copy_stack(held.stack);
    held.labels = copier.copy_labels(held.labels);
  };
  if (thread.cpu) copy(thread.cpu->last_sample());
  if (std::optional<WaitExplanation>& open = thread.life.explanation()) copy(*open);
  thread.short_waits.for_each_kept(copy);
}

void Ledger::resume(ThreadState& thread) {
  if (!thread.is_held || !held_stacks_) return;
  thread.is_held = false;
  if (!from_held_stacks_) from_held_stacks_.emplace(builder_, held_stacks_->draft());
  copy_stacks(thread, *from_held_stacks_);
  thread.life.close_batch(last_closed_, options_.with_wait_stacks, stretches_);
  write_stretches(thread);
}

bool Ledger::resume_due_threads(bool is_final) {
  // Among many threads, those that have not run are written only now and then, so that they cost
  // next to nothing. A sample of wall time cannot come late, since it must start in its recording.
  constexpr std::size_t kThreadsForEachBatch = 64;
  constexpr std::size_t kMostBatchesWithoutParked = 20;
  const bool takes_all = is_final || options_.is_wall ||
                         batches_without_parked_ >= std::min(threads_.size() / kThreadsForEachBatch,
                                                             kMostBatchesWithoutParked);
  batches_without_parked_ = takes_all ? 0 : batches_without_parked_ + 1;
  for (auto& [tid, thread] : threads_) {
    // The thread that a wait names may be forgotten by a later batch.
    const std::optional<WaitExplanation>& wait = thread.life.explanation();
    if (takes_all || thread.life.may_be_running() || (wait && wait->ender)) resume(thread);
  }
  return takes_all;
}

void Ledger::hold_threads(bool were_all_resumed) {
  from_held_stacks_.reset();
  if (were_all_resumed || !held_stacks_) held_stacks_.emplace();
  StackCopier copier(*held_stacks_, builder_.draft());
  for (auto& [tid, thread] : threads_) {
    if (!std::exchange(thread.is_held, true)) copy_stacks(thread, copier);
  }
}

void Ledger::close_batch(Timestamp now, bool is_final) {
  const bool were_all_resumed = resume_due_threads(is_final);
  for (auto& [tid, thread] : threads_) {
    if (thread.is_held) continue;
    thread.life.close_batch(now, options_.with_wait_stacks && !is_final, stretches_);
    write_stretches(thread);
  }
  for (auto& [tid, thread] : threads_) {
    if (!thread.is_held) settle(thread, is_final || thread.exited);
  }
  for (auto& [pid, process] : processes_) {
    settle_clock(pid, process.clock, now, is_final || process.live_threads == 0);
    process.kernel_time.reset();
  }
  if (root_pid_) settle_clock(*root_pid_, tree_clock_, now, is_final);
  write_unattributed();
  if (is_final) report_coverage();
  last_closed_ = now;

  for (auto& [tid, thread] : threads_) {
    write_names(thread);
    thread.index.reset();
  }
  std::erase_if(threads_, [](const auto& entry) { return entry.second.exited; });
  std::erase_if(processes_, [&](const auto& entry) {
    return entry.second.live_threads == 0 && entry.first != root_pid_;
  });
  hold_threads(were_all_resumed);
}

}  // namespace stackwire::native
