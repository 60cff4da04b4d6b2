#include "server/capture/ptrace/stop_sampler.h"

#include <sched.h>

#include <random>
#include <ranges>

#include "profile/base/error.h"
#include "server/capture/ptrace/thread_stops.h"
#include "server/capture/tracer/short_calls.h"
#include "server/system/cpu_clock.h"
#include "server/system/scheduling.h"

namespace stackwire::native {
namespace {

/// A process that is traced during its exec gets no set-user-id privileges, which the tracer cannot
/// always make up for. One that has forked in order to exec does so before it has used this much
/// CPU time, and is left alone until then.
constexpr Duration kTimeToExec = std::chrono::microseconds(1500);
/// A thread that has used less CPU time may be about to exit, so it is read while it is stopped.
constexpr Duration kShortLife = std::chrono::milliseconds(20);

constexpr DiagnosticKind kPrivilegesLost{
    "privileges_lost",
    "{} (pid {}) ran without its set-user-id privileges, because it was started just as ptrace "
    "took a sample."};
constexpr DiagnosticKind kPtraceRefused{"ptrace_refused", "{}"};

bool may_be_in_transfer(Task& task, bool is_same_turn) {
  std::optional<Duration>& user_time = task.stops.user_time_in_transfer;
  if (!user_time) return false;
  // In a transfer, a thread copies a buffer's worth in the kernel and blocks again.
  const std::optional<procfs::Status> status = task.files.status();
  if ((is_same_turn && !task.stops.was_preempted) || (status && status->user_time > *user_time))
    user_time.reset();
  return user_time.has_value();
}

class StopSampler final : public Sampler {
 public:
  StopSampler(const CapturePlan& plan, TaskTable& tasks, ProcPoller& poller,
              BlockedStackReader& blocked, ScriptReaders* scripts)
      : tasks_(tasks),
        poller_(poller),
        blocked_(blocked),
        scripts_(scripts),
        interval_(plan.stop_interval.value_or(plan.interval)),
        spacing_(plan.stop_spacing),
        share_(plan.script_reading_share),
        least_uncovered_(tasks.has_perf_records() ? std::max(2 * plan.interval, spacing_)
                                                  : interval_ / 4),
        stack_bytes_(plan.stack_bytes),
        stops_(plan.scope.pid, std::bind_front(&StopSampler::take_reply, this)) {
    if (tasks.has_perf_records()) return;
    if (!ThreadFiles(getpid(), gettid()).cpu_use()) {
      throw Error(
          "cannot sample with ptrace: this kernel has no /proc/PID/schedstat, from which samples "
          "get their weights");
    }
    const std::set<int> roots = plan.scope.roots();
    if (roots.empty() ||
        !std::ranges::all_of(roots, [](int pid) { return tracee::access_error(pid).has_value(); }))
      return;
    const int first = *roots.begin();
    throw Error(tracee::refusal(first, tracee::access_error(first).value_or(EPERM)));
  }

  Timestamp run() override {
    stops_.serve();
    const Timestamp start = monotonic_now();
    const bool is_alone = !tasks_.has_perf_records();
    if (start < next_round_) return is_alone ? next_round_ : Timestamp::max();
    const auto is_wanted = [&](const TaskProcess& process) {
      return is_alone || process.needs_still_thread;
    };
    if (!tasks_.is_before_exec() &&
        std::ranges::any_of(std::views::values(tasks_.processes()), is_wanted)) {
      if (next_round_ == Timestamp{}) wake_promptly();
      poller_.update_active_threads();
      for (const int tid : std::set(tasks_.active())) {
        Task* task = tasks_.find(tid);
        if (task != nullptr && is_wanted(tasks_.process_of(*task))) look_at(*task);
        stops_.serve();
      }
      // Evenly spaced samples would fall in step with a program that is driven by a timer. However
      // late it is, the threads get time to run before they are stopped again.
      std::uniform_int_distribution<Duration::rep> spacing(interval_.count() * 3 / 4,
                                                           interval_.count() * 5 / 4);
      const Timestamp now = monotonic_now();
      next_round_ =
          std::max(next_round_ + Duration(spacing(random_)),
                   now + std::max(interval_ / 2, is_alone ? spacing_ : 10 * (now - start)));
    }
    return is_alone && next_round_ > start ? next_round_ : Timestamp::max();
  }

  void add_descriptors(std::vector<pollfd>& watched) const override {
    stops_.add_descriptors(watched);
  }

 private:
  [[nodiscard]] Duration uncovered_time(const Task& task) const {
    // A short run of unread ticks is left to the next tick that is read.
    const bool is_long_run =
        task.stops.unread >= std::max<Duration>(std::chrono::milliseconds(12), 4 * spacing_);
    return task.use.time - task.stops.covered + (is_long_run ? task.stops.unread : Duration{});
  }

  void look_at(Task& task) {
    if (tasks_.has_switches && task.blocked_since && task.seen_at > *task.blocked_since) return;
    if (!poller_.poll(task)) return;
    const CpuUse use_before = std::exchange(task.stops.use, task.use);
    if (task.blocked_since && use_before == task.use) return;
    const Scheduling before = std::exchange(task.stops.scheduling, task.scheduling);
    if (tasks_.process_of(task).is_refused && tracee::access_error(task.tid)) return;
    if (task.scheduling.state == 'R') {
      look_at_runnable(task, before, use_before.turns == task.use.turns);
    } else if (task.scheduling.state != 't') {
      look_at_blocked(task);
    }
  }

  void look_at_runnable(Task& task, const Scheduling& before, bool is_same_turn) {
    const Scheduling& now = task.scheduling;
    // Reading script frames at each tick preempts a thread. Beside perf events, only the count of
    // waits therefore tells whether the thread has blocked.
    if (now.preemptions != before.preemptions || now.waits != before.waits) {
      task.stops.was_preempted = now.preemptions != before.preemptions &&
                                 (!tasks_.has_perf_records() || now.waits == before.waits);
    }
    if (task.seen_at < task.stops.affordable_at) return;
    if (stops_.is_traced(task.tid) || may_be_in_transfer(task, is_same_turn)) return;
    // A thread that is on a CPU has been put on one once more than it has left one.
    const bool is_on_cpu = task.use.turns > now.waits + now.preemptions;
    // The CPU time of a thread that is still in its first turn may not have been counted yet.
    const Duration age = is_on_cpu && is_same_turn ? task.seen_at - task.active_at : Duration{};
    if (task.tid == task.pid && !tasks_.process_of(task).has_called_exec &&
        std::max(task.use.time, age) < kTimeToExec) {
      return;
    }

    const bool is_due = uncovered_time(task) >= least_uncovered_;
    if (is_on_cpu) {
      // The CPU time of a thread on a CPU is not known exactly.
      if (is_due || (before.state == 'R' && !tasks_.has_perf_records())) stop(task, true);
      return;
    }
    // The thread waits for a CPU. If it was woken rather than preempted, it is still inside its
    // call.
    if (!task.stops.was_preempted || !is_due) return;
    // The thread cannot stop before it has a CPU again, and is traced until then. That is soon if
    // the sampler itself has taken its CPU.
    const std::optional<procfs::Status> status = task.files.status();
    if ((status && status->cpu == sched_getcpu() && !is_same_turn) ||
        uncovered_time(task) >=
            std::max<Duration>(std::chrono::milliseconds(8), 4 * least_uncovered_))
      stop(task, false);
  }

  void look_at_blocked(Task& task) {
    task.stops.was_preempted = false;
    const std::optional<tracee::Snapshot> snapshot = task.files.blocked_at();
    if (!snapshot) {
      if (const auto error = tracee::access_error(task.tid)) note_refusal(task, *error);
      return;
    }
    const bool is_in_transfer = snapshot->call && tracer::can_end_short(*snapshot->call);
    const auto status = is_in_transfer ? tasks_.read_status(task) : std::nullopt;
    if (!status) return task.stops.user_time_in_transfer.reset();
    if (!task.stops.user_time_in_transfer) task.stops.user_time_in_transfer = status->user_time;
    // The thread is not stopped while it copies, so the time that this takes is sampled here.
    if (uncovered_time(task) < interval_) return;
    if (std::optional<HeldRecord> held = blocked_.read_stack(task, *snapshot, task.use))
      emit_sample(task, std::move(*held), task.use, *status, true);
  }

  void stop(Task& task, bool is_on_cpu) {
    const std::uint64_t stack_start = tasks_.process_of(task).layout[2];
    if (stack_start > 0 && stack_start <= UINT32_MAX) {
      // A 32-bit stack cannot be unwound, so a stop would gain nothing. Only its time is counted.
      const tracee::Snapshot nothing{.registers = std::string(8, '\0'), .arch = Arch::unknown};
      if (const auto status = tasks_.read_status(task)) {
        emit_sample(task, HeldRecord({{}, task.pid, task.tid, tracee::sample_of(nothing, "")}),
                    task.use, *status, false);
      }
      return;
    }
    tracer::StopRequest request{
        .pid = task.pid,
        .tid = task.tid,
        .seen_at = task.seen_at,
        .stack_bytes = stack_bytes_,
        .is_on_cpu = is_on_cpu,
        .hold = task.use.time < kShortLife || tasks_.has_perf_records() ||
                (scripts_ != nullptr && scripts_->needs_still_thread(task.pid))};
    // A thread whose CPU the sampler has taken runs again before the tracer can stop it, so it
    // needs the same care as one that is running.
    const auto status = task.stops.careful_stops > 0 ? task.files.status() : std::nullopt;
    if (status && (is_on_cpu || status->cpu == sched_getcpu())) {
      --task.stops.careful_stops;
      request.from_cpu = status->cpu;
    }
    stops_.request(request);
  }

  void take_reply(const tracer::StopRequest& request, const tracer::StopReply& reply,
                  std::string_view stack) {
    if (reply.lost_privileges) {
      const auto status = procfs::status(request.pid, request.pid);
      tasks_.emit({.body = kPrivilegesLost(status ? status->name : "", request.pid)});
    }
    Task* task = tasks_.find(request.tid);
    if (task == nullptr) return;
    if (reply.has_registers) {
      sample_stopped(*task, reply, stack, request.hold);
      const Timestamp end = request.hold ? monotonic_now() : reply.stopped.end;
      tasks_.emit({end, task->pid, task->tid, StopRecord{end - reply.stopped.start, true}});
      ++task->stops.scheduling.waits;
    } else if (reply.error != 0 && reply.error != ESRCH && reply.error != EAGAIN) {
      // The kernel also refuses a thread that is exiting, and one that another sampler has just
      // stopped.
      if (reply.is_forbidden || (procfs::status_number(request.tid, "TracerPid").value_or(0) != 0 &&
                                 uncovered_time(*task) > std::chrono::milliseconds(50))) {
        note_refusal(*task, reply.error);
      }
    }
  }

  void note_refusal(Task& task, int error) {
    const std::optional<procfs::Status> status = tasks_.read_status(task);
    if (!status || std::exchange(tasks_.process_of(task).is_refused, true)) return;
    // Beside perf events, only time in the kernel is left without callers, which its row shows.
    if (tasks_.has_perf_records() || status->layout[1] == 0) return;
    // The kernel shows 1 for the addresses of a process that this one may not even read.
    if (status->layout[1] == 1) return tasks_.report_privileged(task.name);
    tasks_.emit({.body = LossRecord{loss::kThreadNotSampled, 1,
                                    kPtraceRefused(tracee::refusal(task.pid, error))}});
  }

  void sample_stopped(Task& task, const tracer::StopReply& reply, std::string_view stack,
                      bool is_held) {
    const auto layout_before = tasks_.process_of(task).layout;
    const std::optional<CpuUse> use = task.files.cpu_use();
    const std::optional<procfs::Status> status = tasks_.read_status(task);
    // A thread that was not held may have called exec since its stop.
    if (!use || !status || (!is_held && status->layout != layout_before)) return;
    task.stops.use = *use;
    task.stops.was_preempted = false;
    if (reply.was_in_kernel && !tasks_.has_perf_records()) task.stops.careful_stops = 8;
    const tracee::Snapshot snapshot = tracee::snapshot_of(reply.registers);
    tasks_.follow_mappings(task, snapshot.program_counter);
    SampleRecord sample = tracee::sample_of(snapshot, stack);
    sample.origin = SampleOrigin::stop_in_user_mode;
    if (scripts_ != nullptr) {
      const Duration start = own_cpu_time();
      sample.splicer = scripts_->capture(
          task.pid, task.tid, is_held ? ThreadMotion::stopped : ThreadMotion::running, sample);
      if (is_held && tasks_.has_perf_records()) limit_cost(task, own_cpu_time() - start);
    }
    // The tracer lets a thread go on if this process is suspended, and what was read is then torn.
    if (is_held && (status->state != 't' || task.files.cpu_use() != use)) return;
    emit_sample(task, HeldRecord({{}, task.pid, task.tid, std::move(sample)}), *use, *status,
                reply.was_in_kernel);
  }

  /// A very deep stack takes milliseconds to read, so such a thread is stopped less often. One read
  /// alone says little, since it may have met new code.
  void limit_cost(Task& task, Duration cost) const {
    const Duration usual = std::min(cost, std::exchange(task.stops.last_cost, cost));
    task.stops.affordable_at = monotonic_now() + std::chrono::round<Duration>(usual / share_);
  }

  void emit_sample(Task& task, HeldRecord held, const CpuUse& use, const procfs::Status& status,
                   bool in_kernel) {
    poller_.report(task, use, {.kernel_time = status.kernel_time});
    task.stops.covered = use.time;
    task.stops.unread = {};
    held.record.time = monotonic_now();
    std::get<SampleRecord>(held.record.body).origin =
        in_kernel ? SampleOrigin::stop_in_kernel : SampleOrigin::stop_in_user_mode;
    tasks_.emit(std::move(held));
  }

  TaskTable& tasks_;
  ProcPoller& poller_;
  BlockedStackReader& blocked_;
  ScriptReaders* scripts_;
  Duration interval_;
  Duration spacing_;
  double share_;
  /// How much of a thread's CPU time must lack a sample before the thread is stopped.
  Duration least_uncovered_;
  std::uint32_t stack_bytes_;
  ThreadStops stops_;
  std::minstd_rand random_{std::random_device()()};
  Timestamp next_round_;
};

}  // namespace

std::unique_ptr<Sampler> start_stop_sampler(const CapturePlan& plan, TaskTable& tasks,
                                            ProcPoller& poller, BlockedStackReader& blocked,
                                            ScriptReaders* scripts) {
  return std::make_unique<StopSampler>(plan, tasks, poller, blocked, scripts);
}

}  // namespace stackwire::native
