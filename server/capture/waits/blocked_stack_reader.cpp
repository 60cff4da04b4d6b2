#include "server/capture/waits/blocked_stack_reader.h"

#include <algorithm>

#include "server/capture/permissions/memory_refusal.h"

namespace stackwire::native {
namespace {

/// Reads may take this much time at once, as after an attach.
constexpr Duration kMostAllowance = std::chrono::milliseconds(100);
constexpr Duration kLongestRetry = std::chrono::microseconds(500);
constexpr std::size_t kMostWithOpenFiles = 32;

constexpr DiagnosticKind kWaitsUnread{
    "waits_unread",
    "Waits have no stack or cause, because stackwire may not read the program's memory: {}"};

/// A late turn means that stackwire was kept from running. A wait that lasts until stackwire
/// resumes was probably prolonged by the same cause, so the moment is near the end of the delay.
std::optional<Timestamp> moment_of_pause(std::optional<Timestamp> due, Timestamp now) {
  constexpr Duration kUsualDelay = std::chrono::microseconds(250);
  if (!due || now - *due <= kUsualDelay) return std::nullopt;
  return std::max(*due, now - 2 * kUsualDelay);
}

}  // namespace

BlockedStackReader::BlockedStackReader(const CapturePlan& plan, TaskTable& tasks,
                                       ScriptReaders* scripts,
                                       std::shared_ptr<const FileAccess> files)
    : tasks_(tasks),
      scripts_(scripts),
      stack_bytes_(plan.stack_bytes),
      is_wall_(plan.ledger.is_wall),
      facts_(tasks, std::move(files)),
      allowance_(kMostAllowance) {
  if (!plan.ledger.with_wait_stacks) return;
  tasks.on_blocked = [this](Task& task) {
    schedule(task, task.blocked_since.value_or(task.seen_at));
  };
}

void BlockedStackReader::schedule(Task& task, Timestamp due) {
  // A thread can block thousands of times a second, so an entry that is due earlier serves for this
  // wait too.
  if (task.wait_due && *task.wait_due <= due) return;
  if (task.wait_due) due_reads_.erase({*task.wait_due, task.tid});
  task.wait_due = due;
  due_reads_.emplace(due, task.tid);
}

Timestamp BlockedStackReader::run() {
  const int one_part_in = is_wall_ ? 2 : 10;
  const Timestamp start = monotonic_now();
  allowance_ = std::min(allowance_ + (start - std::exchange(allowed_at_, start)) / one_part_in,
                        kMostAllowance);
  const std::optional<Timestamp> paused_at =
      moment_of_pause(std::exchange(tasks_.switches_were_due, std::nullopt), start);
  // The other samplers wait meanwhile.
  const Timestamp end = start + std::min<Duration>(allowance_, std::chrono::milliseconds(1));
  while (!due_reads_.empty() && due_reads_.begin()->first <= start && monotonic_now() < end)
    read_next(paused_at);
  // A much longer turn has met a new runtime or lost its CPU, and must not cost later waits their
  // stacks.
  allowance_ -= std::min<Duration>(monotonic_now() - start, std::chrono::milliseconds(3));
  return Timestamp::max();
}

void BlockedStackReader::catch_up(Timestamp now) {
  // The first batch has every thread that was blocked at the start, however many those are.
  std::size_t owed = std::exchange(is_first_batch_, false) ? due_reads_.size() : 0;
  for (; owed > 0 && !due_reads_.empty(); --owed) read_next();
  // A program whose threads block all the time must not hold up the batch for long.
  while (!due_reads_.empty() && due_reads_.begin()->first <= now && allowance_ > Duration{} &&
         monotonic_now() < now + kMostAllowance)
    read_next();
}

void BlockedStackReader::read_next(std::optional<Timestamp> paused_at) {
  Task* task = tasks_.find(due_reads_.extract(due_reads_.begin()).value().second);
  if (task == nullptr) return;
  task->wait_due.reset();
  if (paused_at && tasks_.has_switches)
    tasks_.emit({*paused_at, task->pid, task->tid, SwitchRecord{SwitchRecord::To::paused}});
  if (task->blocked_since || task->is_between_short_waits) read_wait(*task);
}

void BlockedStackReader::read_wait(Task& task) {
  // Without context switches, the wait should be the one that the last poll has reported. If that
  // is over, one of the next few stands for it. Dropping it would favour the thread's longer waits.
  constexpr int kTriesAfterPoll = 6;
  std::optional<tracee::Snapshot> snapshot;
  std::optional<HeldRecord> held;
  for (int left = tasks_.has_switches ? 1 : kTriesAfterPoll; left > 0 && !held; --left) {
    const std::optional<CpuUse> use = task.files.cpu_use();
    // After a while, the thread's next wait need not resemble the polled one.
    const bool is_later = !tasks_.has_switches && (use != task.use || !task.blocked_since);
    if (is_later && monotonic_now() - task.seen_at > kLongestRetry) return;
    snapshot = task.files.blocked_at();
    if (use && snapshot && (snapshot->call || !is_later)) held = read_stack(task, *snapshot, *use);
  }
  if (!snapshot && task.blocked_since) {
    if (tasks_.has_switches)
      tasks_.emit({monotonic_now(), task.pid, task.tid, SwitchRecord{SwitchRecord::To::woken}});
    explain_refusal(task.pid);
  }
  if (!held || !snapshot) return;
  auto& sample = std::get<SampleRecord>(held->record.body);
  sample.wait = std::make_shared<const WaitFacts>(
      is_wall_ ? WaitFacts{}
               : facts_.read({task.pid, task.tid}, snapshot->call, sample.splicer.get()));
  // A lock can change hands.
  if (sample.wait->cause == WaitCause::lock && task.blocked_since) {
    const Duration age = held->record.time - *task.blocked_since;
    schedule(task, held->record.time + std::max<Duration>(age / 2, std::chrono::milliseconds(8)));
  }
  tasks_.emit(std::move(*held));
  if (tasks_.tasks().size() > kMostWithOpenFiles) task.files.close_until_active();
}

std::optional<HeldRecord> BlockedStackReader::read_stack(Task& task,
                                                         const tracee::Snapshot& snapshot,
                                                         const CpuUse& use) {
  // The thread may have called exec, or loaded a library, since it was last sampled.
  if (!tasks_.has_perf_records() && !tasks_.read_status(task)) return std::nullopt;
  tasks_.follow_mappings(task, snapshot.program_counter);
  const Timestamp time = monotonic_now();
  const std::string stack = tracee::read_memory(task.tid, snapshot.stack_pointer, stack_bytes_);
  SampleRecord sample = tracee::sample_of(snapshot, stack);
  if (scripts_ != nullptr)
    sample.splicer = scripts_->capture(task.pid, task.tid, ThreadMotion::blocked, sample);
  if (task.files.cpu_use() != use) return std::nullopt;
  return HeldRecord({time, task.pid, task.tid, std::move(sample)});
}

/// perf events need fewer permissions than reading memory does, so a process may have samples and
/// yet no stacks for its waits. A process can lose that permission at any time.
void BlockedStackReader::explain_refusal(int pid) {
  const Timestamp now = monotonic_now();
  if (!tasks_.has_perf_records() || now - refusal_reported_at_ < std::chrono::milliseconds(100))
    return;
  if (const std::optional<std::string> refusal = memory_refusal(pid)) {
    refusal_reported_at_ = now;
    tasks_.emit({.body = kWaitsUnread(*refusal)});
  }
}

}  // namespace stackwire::native
