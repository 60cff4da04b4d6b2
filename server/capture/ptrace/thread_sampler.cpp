#include "server/capture/ptrace/thread_sampler.h"

#include <fmt/core.h>
#include <sched.h>

#include "profile/base/error.h"
#include "profile/model/losses.h"
#include "server/capture/tracer/short_calls.h"

namespace stackwire::native {
namespace {

/// A process that is traced during its exec gets no set-user-id privileges, which the tracer cannot
/// always make up for. One that has forked in order to exec does so before it has used this much
/// CPU time, and is left alone until then.
constexpr Duration kTimeToExec = std::chrono::microseconds(1500);
/// A thread that has used less CPU time may be about to exit, so it is read while it is stopped.
constexpr Duration kShortLife = std::chrono::milliseconds(20);
/// Each waiting thread gets a sample this often at most, all of them together. With many threads, a
/// sample stands for a longer time.
constexpr Duration kPerWaitSample = std::chrono::microseconds(250);

SampleRecord sample_of(const Capture& taken, Duration weight) {
  return {.period = static_cast<std::uint64_t>(weight.count()),
          .ip = ProcessAddress{taken.snapshot.program_counter},
          .user_arch = taken.snapshot.arch,
          .register_mask = taken.snapshot.register_mask,
          .registers = taken.snapshot.registers,
          .stack = taken.stack,
          .splicer = taken.splicer,
          .counts_kernel_time = true};
}

}  // namespace

ThreadSampler::ThreadSampler(const FeedOptions& options, RecordQueue& queue)
    : options_(options),
      queue_(queue),
      waits_(make_wait_watcher()),
      tracer_(TracerProcess::for_process(options.pid)),
      census_(options, tracer_->pid(), queue,
              [this](KnownThread& thread, Timestamp end) { sample_wait_until(thread, end); }),
      stops_(tracer_, std::bind_front(&ThreadSampler::take_reply, this)) {
  if (!ThreadFiles(getpid(), gettid()).cpu_use()) {
    throw Error(
        "cannot sample with ptrace: this kernel has no /proc/PID/schedstat to weigh samples by");
  }
  if (const std::optional<int> error = tracee::access_error(options.pid))
    throw Error(tracee::refusal(options.pid, *error));
}

std::unique_ptr<WaitWatcher> ThreadSampler::make_wait_watcher() {
  if (!options_.waits) return nullptr;
  auto watcher = std::make_unique<WaitWatcher>(
      options_, queue_, [this](KernelThreadId id, std::uint64_t program_counter) {
        // It may have called exec, or loaded a library, since it was last sampled.
        KnownThread* thread = census_.find(id.tid);
        if (thread == nullptr || !census_.read_status(*thread) || census_.is_before_exec())
          return false;
        census_.process_of(*thread).maps.look(id.pid, program_counter, queue_);
        return true;
      });
  watcher->start_polling();
  queue_.set_listener([listener = watcher.get()](const Record& record) { listener->note(record); });
  return watcher;
}

void ThreadSampler::follow() {
  census_.update();
  for (const int tid : census_.active()) census_.refresh(*census_.find(tid));
}

void ThreadSampler::sample() {
  if (options_.handover) {
    for (const int pid : options_.handover->take_offered()) census_.adopt(pid);
  }
  census_.update();
  if (census_.is_before_exec()) return;
  for (const int tid : census_.active()) {
    if (KnownThread* thread = census_.find(tid)) look_at(*thread);
    stops_.serve();
  }
  if (options_.wall) sample_long_waits();
  census_.report_crashes();
}

void ThreadSampler::catch_up() {
  census_.update_all();
  for (std::size_t left = options_.wall ? census_.size() : 0; left > 0; --left) {
    KnownThread& thread = census_.next_after(wait_cursor_);
    wait_cursor_ = thread.tid;
    sample_wait(thread);
    stops_.serve();
  }
  if (waits_) waits_->catch_up();
  if (!options_.handover) coverage_.report(census_.cpu_time(), queue_);
  census_.report_crashes();
}

void ThreadSampler::look_at(KnownThread& thread) {
  if (!census_.refresh(thread)) return;
  if (options_.handover && (!options_.scripts->is_known_to_need_still_thread(thread.pid) ||
                            options_.handover->is_given_back(thread.pid))) {
    thread.account.pay_all(thread.use.time);
    return;
  }
  const std::optional<CpuUse> use_before = std::exchange(thread.use_at_look, thread.use);
  // A blocked thread that has had no turn since is still in its call, even if it has been woken.
  if (use_before == thread.use && thread.scheduling.state != 'R') {
    if (options_.wall && !thread.wait) sample_wait(thread);
    return;
  }

  std::optional<Scheduling> now = thread.files.scheduling();
  if (!now || now->state == 'Z' || now->state == 'X') {
    census_.remove(thread);
    return;
  }
  thread.alive_at = monotonic_now();
  const Scheduling before = std::exchange(thread.scheduling, std::move(*now));
  if (thread.scheduling.name != before.name) census_.read_status(thread);
  if (census_.process_of(thread).is_refused && tracee::access_error(thread.tid)) return;
  if (thread.scheduling.state == 'R') {
    look_at_runnable(thread, before, use_before && use_before->turns == thread.use.turns);
  } else if (thread.scheduling.state != 't') {
    look_at_blocked(thread);
  }
}

void ThreadSampler::look_at_runnable(KnownThread& thread, const Scheduling& before,
                                     bool is_same_turn) {
  const Scheduling& now = thread.scheduling;
  if (now.preemptions != before.preemptions || now.waits != before.waits)
    thread.was_preempted = now.preemptions != before.preemptions;
  if (stops_.is_traced(thread.tid) || may_be_in_transfer(thread, is_same_turn)) return;
  // It has been put on a CPU once more than it has left one.
  const bool is_on_cpu = thread.use.turns > now.waits + now.preemptions;
  // The CPU time of a thread that is still in its first turn may not have been counted yet.
  const Duration age =
      is_on_cpu && is_same_turn ? monotonic_now() - thread.sampled_until : Duration{};
  if (thread.tid == thread.pid && !census_.process_of(thread).has_called_exec &&
      std::max(thread.use.time, age) < kTimeToExec) {
    return;
  }

  const Duration owed = thread.account.owed(thread.use.time);
  const bool is_due = owed >= options_.interval / 4;
  if (is_on_cpu) {
    // What is owed to a thread on a CPU is not known exactly.
    if (is_due || before.state == 'R') stop(thread, true);
    return;
  }
  // It waits for a CPU. If it has only been woken, it is still inside its call.
  if (!thread.was_preempted || !is_due) return;
  // It cannot stop before it has a CPU again, and is traced until then. That is soon if it is this
  // thread that has taken its CPU.
  const std::optional<procfs::Status> status = thread.files.status();
  if ((status && status->cpu == sched_getcpu() && !is_same_turn) || owed >= 8 * options_.interval)
    stop(thread, false);
}

bool ThreadSampler::may_be_in_transfer(KnownThread& thread, bool is_same_turn) {
  if (!thread.user_time_in_transfer) return false;
  // In a transfer, a thread copies a buffer's worth in the kernel and blocks again.
  const std::optional<procfs::Status> status = thread.files.status();
  if ((is_same_turn && !thread.was_preempted) ||
      (status && status->user_time > *thread.user_time_in_transfer)) {
    thread.user_time_in_transfer.reset();
  }
  return thread.user_time_in_transfer.has_value();
}

void ThreadSampler::look_at_blocked(KnownThread& thread) {
  thread.was_preempted = false;
  std::optional<tracee::Snapshot> snapshot = thread.files.blocked_at();
  if (!snapshot) {
    if (const auto error = tracee::access_error(thread.tid)) note_refusal(thread, *error);
    return;
  }
  if (!snapshot->call || !tracer::can_end_short(*snapshot->call)) {
    thread.user_time_in_transfer.reset();
    if (options_.wall) sample_wait(thread);
    return;
  }
  const std::optional<procfs::Status> status = census_.read_status(thread);
  if (!status) return;
  if (!thread.user_time_in_transfer) thread.user_time_in_transfer = status->user_time;
  if (options_.wall) {
    sample_wait(thread);
    return;
  }
  // It is not stopped while it copies, so the time that this takes is sampled here.
  if (thread.account.owed(thread.use.time) < options_.interval) return;
  const Capture taken = capture_blocked(thread, std::move(*snapshot));
  if (thread.files.cpu_use() != thread.use) return;
  const TimeAccount::Share share = thread.account.pay(thread.use.time, status->kernel_time, true);
  coverage_.add(share);
  push_sample(thread, taken, share.time);
}

void ThreadSampler::stop(KnownThread& thread, bool is_on_cpu) {
  if (census_.process_of(thread).is_32_bit()) {
    // Its stack cannot be unwound, so a stop would gain nothing. Only its time is counted.
    const Capture nothing{
        {.registers = std::string(sizeof(std::uint64_t), '\0'), .arch = Arch::unknown}};
    if (const auto status = census_.read_status(thread)) weigh_and_push(thread, nothing, *status);
    return;
  }
  const bool hold = thread.use.time < kShortLife ||
                    (options_.scripts && options_.scripts->needs_still_thread(thread.pid));
  stops_.request({.pid = thread.pid,
                  .tid = thread.tid,
                  .seen_at = thread.alive_at,
                  .stack_bytes = options_.stack_bytes,
                  .is_on_cpu = is_on_cpu,
                  .hold = hold});
}

void ThreadSampler::take_reply(const tracer::StopRequest& request, const tracer::StopReply& reply,
                               std::string_view stack) {
  if (reply.lost_privileges) {
    queue_.push({.body = WarningRecord{fmt::format(
                     "{} (pid {}) ran without its set-user-id privileges, because it was started "
                     "just as ptrace took a sample.",
                     procfs::status(request.pid, request.pid).value_or(procfs::Status{}).name,
                     request.pid)}});
  }
  KnownThread* thread = census_.find(request.tid);
  if (thread == nullptr) return;
  if (reply.has_registers) {
    if (waits_) waits_->note_stop(request.tid);
    sample_stopped(*thread, {tracee::snapshot_of(reply.registers), std::string(stack)},
                   request.hold);
  } else if (reply.error != 0 && reply.error != ESRCH && reply.error != EAGAIN) {
    // The kernel also refuses a thread that is exiting, and one that another sampler has just
    // stopped.
    if (reply.is_forbidden ||
        (procfs::status_number(request.tid, "TracerPid").value_or(0) != 0 &&
         thread->account.owed(thread->use.time) > std::chrono::milliseconds(50))) {
      note_refusal(*thread, reply.error);
    }
  }
}

void ThreadSampler::note_refusal(KnownThread& thread, int error) {
  const std::optional<procfs::Status> status = census_.read_status(thread);
  if (!status || std::exchange(census_.process_of(thread).is_refused, true)) return;
  if (options_.handover && status->layout[1] != 0) {
    options_.handover->give_back(thread.pid);
    queue_.push(python_unread_record(tracee::refusal(thread.pid, error)));
  } else if (status->layout[1] == 1) {
    // The kernel shows 1 for the addresses of a process that this one may not even read.
    queue_.push(privileged_process_record(thread.name));
  } else if (status->layout[1] != 0) {
    queue_.push(
        {.body = LossRecord{loss::kThreadNotSampled, 1, tracee::refusal(thread.pid, error)}});
  }
}

void ThreadSampler::sample_stopped(KnownThread& thread, Capture taken, bool is_held) {
  const auto layout_before = census_.process_of(thread).layout;
  const std::optional<CpuUse> use = thread.files.cpu_use();
  const std::optional<procfs::Status> status = census_.read_status(thread);
  if (!use || !status) return;
  census_.note_use(thread, *use);
  thread.use_at_look = use;
  thread.was_preempted = false;
  // A thread that was not held may have called exec since its stop.
  if (!is_held && status->layout != layout_before) return;
  complete(thread, taken, is_held ? ThreadMotion::stopped : ThreadMotion::running);
  // The tracer lets a thread go on if this process is suspended, and what was read is then torn.
  if (is_held && (status->state != 't' || thread.files.cpu_use() != use)) return;
  weigh_and_push(thread, taken, *status);
}

void ThreadSampler::weigh_and_push(KnownThread& thread, const Capture& taken,
                                   const procfs::Status& status) {
  const Duration owed = thread.account.owed(thread.use.time);
  const TimeAccount::Share share =
      thread.account.pay(thread.use.time, status.kernel_time, taken.snapshot.call.has_value());
  if (share.time == Duration{}) return;
  coverage_.add(share);
  Duration weight = share.time;
  if (options_.wall) {
    // The time in which it waited for a CPU is shared out as its CPU time is.
    const double part = static_cast<double>(share.time.count()) / static_cast<double>(owed.count());
    weight = std::chrono::duration_cast<Duration>((monotonic_now() - thread.sampled_until) * part);
  }
  push_sample(thread, taken, weight);
}

void ThreadSampler::sample_wait(KnownThread& thread) {
  if (!thread.wait) {
    std::optional<tracee::Snapshot> snapshot = thread.files.blocked_at();
    // It may have called exec since its status was last read.
    if (!snapshot || !census_.read_status(thread) || census_.is_before_exec()) return;
    Capture taken = capture_blocked(thread, std::move(*snapshot));
    // If it has had a turn meanwhile, the stack may not fit the registers.
    if (thread.files.cpu_use() != thread.use) return;
    taken.stack.shrink_to_fit();
    thread.wait = std::move(taken);
    coverage_.add({thread.account.pay_all(thread.use.time)});
    if (!census_.is_active(thread.tid)) thread.files.rest();
  }
  sample_wait_until(thread, monotonic_now());
}

void ThreadSampler::sample_wait_until(KnownThread& thread, Timestamp end) {
  // A recording begins a moment after its sampler, and drops a sample that is dated before then.
  // That must not be a long one.
  const Timestamp settled = started_at_ + std::chrono::milliseconds(10);
  if (end > settled) push_sample(thread, *thread.wait, settled - thread.sampled_until);
  push_sample(thread, *thread.wait, end - thread.sampled_until);
}

void ThreadSampler::sample_long_waits() {
  const Timestamp now = monotonic_now();
  const auto due = static_cast<std::size_t>((now - waits_sampled_until_) / kPerWaitSample);
  waits_sampled_until_ = now;
  constexpr std::size_t kMostAtOnce = 64;
  for (std::size_t left = std::min({due + 1, kMostAtOnce, census_.size()});
       left > 0 && census_.size() > 0; --left) {
    KnownThread& thread = census_.next_after(wait_cursor_);
    wait_cursor_ = thread.tid;
    if (thread.sampled_until > now - options_.interval / 2 || !census_.refresh(thread)) continue;
    if (thread.scheduling.state != 'R' && thread.scheduling.state != 't') sample_wait(thread);
    stops_.serve();
  }
}

Capture ThreadSampler::capture_blocked(KnownThread& thread, tracee::Snapshot snapshot) {
  std::string stack = tracee::read_memory(thread.tid, snapshot.stack_pointer, options_.stack_bytes);
  Capture taken{std::move(snapshot), std::move(stack)};
  complete(thread, taken, ThreadMotion::blocked);
  return taken;
}

void ThreadSampler::complete(KnownThread& thread, Capture& taken, ThreadMotion motion) {
  census_.process_of(thread).maps.look(thread.pid, taken.snapshot.program_counter, queue_);
  if (options_.scripts)
    taken.splicer = options_.scripts->capture(thread.pid, thread.tid, motion, sample_of(taken, {}));
}

void ThreadSampler::push_sample(KnownThread& thread, const Capture& taken, Duration weight) {
  if (weight <= Duration{}) return;
  // A sample stands for the time before it, so it is dated back by that much.
  const Timestamp start =
      options_.wall ? thread.sampled_until
                    : std::max(thread.sampled_until,
                               monotonic_now() - thread.account.owed(thread.use.time) - weight);
  thread.sampled_until = start + weight;
  thread.has_sample = true;
  queue_.push({start, thread.pid, thread.tid, sample_of(taken, weight)});
}

}  // namespace stackwire::native
