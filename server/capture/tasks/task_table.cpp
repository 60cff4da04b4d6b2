#include "server/capture/tasks/task_table.h"

#include "profile/base/check.h"
#include "server/capture/groups/subject.h"
#include "server/capture/tasks/crashes.h"
#include "server/system/cpu_clock.h"

namespace stackwire::native {

TaskTable::TaskTable(const CapturePlan& plan, RecordQueue& output, ScriptReaders* scripts)
    : has_switches(plan.ledger.with_switches),
      output_(output),
      scripts_(scripts),
      has_perf_records_(plan.sampler == SamplerKind::perf),
      is_before_exec_(plan.scope.is_held),
      reads_cgroups_(plan.scope.group != nullptr),
      root_(plan.scope.pid) {}

void TaskTable::emit(HeldRecord held) {
  if (scripts_ != nullptr) scripts_->note(held.record);
  output_.push(std::move(held));
}

Task* TaskTable::find(int tid) {
  const auto found = tasks_.find(tid);
  return found != tasks_.end() ? &found->second : nullptr;
}

bool TaskTable::has_process(int pid) const {
  const auto found = processes_.find(pid);
  return found != processes_.end() && !found->second.tids.empty();
}

Task& TaskTable::insert(KernelThreadId id, Timestamp time) {
  if (Task* known = find(id.tid)) {
    if (known->pid == id.pid) return *known;
    erase(*known);
  }
  // Processes beyond these get no pidfd, so that the samplers keep their descriptors.
  constexpr std::size_t kMaxPidfds = 128;
  const auto [entry, is_new] = processes_.try_emplace(id.pid);
  TaskProcess& process = entry->second;
  if (is_new && processes_.size() <= kMaxPidfds) process.pidfd = procfs::open_pidfd(id.pid);
  process.tids.insert(id.tid);
  process.has_started_threads |= id.tid != id.pid;
  active_.insert(id.tid);
  return tasks_
      .try_emplace(id.tid, Task{.pid = id.pid, .tid = id.tid, .seen_at = time, .active_at = time})
      .first->second;
}

void TaskTable::erase(Task& task) {
  const int tid = task.tid;
  TaskProcess& process = process_of(task);
  STACKWIRE_ASSERT(process.tids.contains(tid));
  process.tids.erase(tid);
  // A recording may end as soon as the process does, and a later marker would be left out of it.
  process.last_exit = std::max(process.last_exit, task.seen_at);
  if (process.tids.empty()) emptied_.insert(task.pid);
  active_.erase(tid);
  tasks_.erase(tid);
}

void TaskTable::remove(Task& task, bool is_reported) {
  if (!is_reported) emit({monotonic_now(), task.pid, task.tid, ExitRecord{}});
  erase(task);
}

Task* TaskTable::discover(KernelThreadId id, bool is_new, Timestamp time) {
  if (Task* known = find(id.tid)) return known;
  const std::optional<procfs::Status> status = procfs::status(id.pid, id.tid);
  if (!status || status->has_exited()) return nullptr;
  const bool is_first_thread = !processes_.contains(id.pid);
  Task& task = insert(id, time);
  if (is_first_thread) {
    TaskProcess& process = process_of(task);
    process.layout = status->layout;
    process.has_called_exec = status->has_called_exec;
    if (!is_new) process.cpu_time_before_capture = cpu_time_of(id.pid).value_or(Duration{});
    process.poll.cpu_time = process.cpu_time_before_capture;
  }
  task.name = status->name;
  if (!is_before_exec_) emit_name(task, time, false);
  if (!is_new) emit_baseline(task, *status);
  return &task;
}

NameRecord TaskTable::read_title(int pid) const {
  return {.subject = subject_in(procfs::read(pid, "cmdline").value_or("")),
          .cgroup = reads_cgroups_ ? cgroup_in(procfs::read(pid, "cgroup").value_or("")) : ""};
}

void TaskTable::emit_name(Task& task, Timestamp time, bool is_exec) {
  NameRecord name;
  if (task.tid == task.pid) {
    name = read_title(task.pid);
    TaskProcess& process = process_of(task);
    process.name = task.name;
    process.subject = name.subject;
    process.cgroup = name.cgroup;
  }
  name.name = task.name;
  name.exec = is_exec;
  emit({time, task.pid, task.tid, std::move(name)});
}

void TaskTable::refresh_title(int pid) {
  Task* leader = find(pid);
  if (leader == nullptr) return;
  const NameRecord title = read_title(pid);
  const TaskProcess& process = process_of(*leader);
  if ((title.subject.empty() || title.subject == process.subject) && title.cgroup == process.cgroup)
    return;
  const std::optional<procfs::Status> status = procfs::status(pid, pid);
  if (!status || status->has_exited()) return;
  leader->name = status->name;
  emit_name(*leader, monotonic_now(), false);
}

void TaskTable::emit_mappings(int pid, Timestamp time) {
  for (const procfs::Map& map : procfs::executable_maps(pid)) emit(map_record(time, pid, map));
}

void TaskTable::emit_baseline(Task& task, const procfs::Status& status) {
  task.use = task.files.cpu_use().value_or(task.use);
  task.stops.covered = task.cpu_time_at_status = task.use.time;
  emit({monotonic_now(), task.pid, task.tid,
        CpuReading{.cpu_time = task.use.time,
                   .queued_time = task.use.queued,
                   .kernel_time = status.kernel_time,
                   .is_baseline = true}});
}

void TaskTable::note_exec(Task& leader) {
  is_before_exec_ = false;
  TaskProcess& process = process_of(leader);
  // If another thread has called exec, the leader's id now shows that thread's CPU time.
  const auto status = process.has_started_threads ? leader.files.status() : std::nullopt;
  if (status) emit_baseline(leader, *status);
  process.has_called_exec = process.is_in_exec = true;
  process.is_refused = process.needs_still_thread = false;
  process.maps = {};
  process.variable_names.clear();
  process.awaits = {};
  process.has_started_threads = process.tids.size() > 1;
  leader.stops.user_time_in_transfer.reset();
}

void TaskTable::add_perf_record(HeldRecord held) {
  const Record& record = held.record;
  const KernelThreadId id{record.pid, record.tid};
  Task* task = find(id.tid);
  if (const auto* change = std::get_if<SwitchRecord>(&record.body);
      change != nullptr && task != nullptr) {
    task->blocked_since.reset();
    if (change->to == SwitchRecord::To::blocked) set_blocked(*task, record.time);
    if (change->to == SwitchRecord::To::running) active_.insert(id.tid);
  } else if (const auto* name = std::get_if<NameRecord>(&record.body);
             name != nullptr && id.pid > 0) {
    task = &insert(id, record.time);
    task->name = name->name;
    emit_name(*task, record.time, name->exec);
    if (name->exec) note_exec(*task);
    return;
  } else if (std::holds_alternative<ForkRecord>(record.body) && id.pid > 0) {
    if (id.pid == id.tid && emptied_.erase(id.pid) > 0 && processes_.at(id.pid).tids.empty())
      processes_.erase(id.pid);
    insert(id, record.time);
  } else if (std::holds_alternative<ExitRecord>(record.body) && task != nullptr) {
    // When an exec grants privileges, the kernel takes the events off the process before it maps
    // the program, and reports that as an exit.
    if (id.tid == id.pid && process_of(*task).is_in_exec) report_privileged(task->name);
    task->seen_at = record.time;
    erase(*task);
  } else if (std::holds_alternative<MapRecord>(record.body) && task != nullptr) {
    process_of(*task).is_in_exec = false;
  }
  emit(std::move(held));
}

void TaskTable::set_blocked(Task& task, Timestamp since) const {
  task.blocked_since = since;
  on_blocked(task);
}

void TaskTable::report_privileged(std::string_view name) {
  static constexpr DiagnosticKind kPrivileged{
      "privileged_process",
      "{} is not sampled, so its time is missing: it is set-user-id, belongs to another user, or "
      "is otherwise protected."};
  emit({.body = LossRecord{loss::kThreadNotSampled, 1, kPrivileged(name)}});
}

std::optional<procfs::Status> TaskTable::read_status(Task& task) {
  std::optional<procfs::Status> status = task.files.status();
  if (has_perf_records_ || !status || status->layout[1] == 0) return status;
  if (is_before_exec_ ? status->has_called_exec : status->layout != process_of(task).layout) {
    // The thread that has called exec is the leader now, whichever it was before.
    Task* leader = find(task.pid);
    const auto program = leader != nullptr ? leader->files.status() : std::nullopt;
    if (program) emit_polled_exec(*leader, *program);
  }
  if (!is_before_exec_ && status->name != task.name) {
    task.name = status->name;
    emit_name(task, monotonic_now(), false);
  }
  return status;
}

void TaskTable::emit_polled_exec(Task& leader, const procfs::Status& status) {
  const Timestamp now = monotonic_now();
  leader.name = status.name;
  // An exec record ends the other threads, but those known now may be the new program's already.
  std::set<int> others = process_of(leader).tids;
  others.erase(leader.tid);
  emit_name(leader, now, true);
  for (const int tid : others) {
    emit({now, leader.pid, tid, ForkRecord{leader.pid, leader.tid}});
    emit_name(tasks_.at(tid), now, false);
    emit_baseline(tasks_.at(tid), tasks_.at(tid).files.status().value_or(procfs::Status{}));
  }
  note_exec(leader);
  process_of(leader).layout = status.layout;
}

void TaskTable::follow_mappings(Task& task, std::uint64_t program_counter) {
  if (has_perf_records_) return;
  for (const procfs::Map& map : process_of(task).maps.find_new(task.pid, program_counter))
    emit(map_record(monotonic_now(), task.pid, map));
}

void TaskTable::drop_ended_processes() {
  for (const int pid : std::exchange(emptied_, {})) {
    TaskProcess& process = processes_.at(pid);
    if (!has_perf_records_ && process.tids.empty()) {
      // Its mappings are forgotten with its last known thread's exit.
      process.maps = {};
      for (const int tid : procfs::threads(pid)) discover({pid, tid}, true);
    }
    if (!process.tids.empty()) continue;
    // A process takes a while to free its memory after its threads' exits have been reported.
    if (procfs::is_alive(pid)) {
      if (monotonic_now() - process.last_exit < std::chrono::seconds(10)) emptied_.insert(pid);
    } else if (const auto signal = fatal_signal(pid, process.pidfd, pid != root_)) {
      emit({process.last_exit, pid, pid,
            MarkerRecord{fmt::format("{} (pid {}) was killed by {}", process.name, pid, *signal),
                         "Signals"}});
    }
    process.needs_still_thread = false;
    if (pid != root_ && !emptied_.contains(pid)) processes_.erase(pid);
  }
}

}  // namespace stackwire::native
