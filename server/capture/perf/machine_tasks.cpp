#include "server/capture/perf/machine_tasks.h"

#include <csignal>

namespace stackwire::native {

void MachineTasks::add_thread(KernelThreadId id, Timestamp time) {
  if (tasks_.find(id.tid) != nullptr) return;
  if (just_exited_.contains(id.tid) || exited_before_.contains(id.tid)) return gone_.push_back(id);
  if (!tasks_.has_process(id.pid)) {
    // The main thread names the process, and keeps it alive while other threads come and go.
    tasks_.discover({id.pid, id.pid}, false, time);
    tasks_.emit_mappings(id.pid, time);
  }
  if (tasks_.discover(id, false, time) == nullptr) gone_.push_back(id);
}

bool MachineTasks::prepare_for(Record& record) {
  auto* sample = std::get_if<SampleRecord>(&record.body);
  if (std::holds_alternative<LossRecord>(record.body)) return true;
  if (record.pid <= 0 || record.tid <= 0) {
    // The thread is outside this pid namespace, or has almost finished exiting. Only its time is
    // known.
    if (sample == nullptr) return false;
    if (!std::exchange(has_named_others_, true))
      tasks_.emit({record.time, 0, 0, NameRecord{"(other processes)"}});
    record.pid = record.tid = 0;
    sample->registers = sample->stack = {};
  } else if (const auto* fork = std::get_if<ForkRecord>(&record.body)) {
    if (fork->parent_pid > 0) add_thread({fork->parent_pid, fork->parent_tid}, record.time);
  } else if (std::holds_alternative<ExitRecord>(record.body)) {
    // The kernel reports an exec that grants privileges as an exit, and goes on sampling the CPU.
    const Task* task = tasks_.find(record.tid);
    if (task != nullptr && record.tid == record.pid && tasks_.process_of(*task).is_in_exec)
      return false;
    just_exited_.insert(record.tid);
  } else {
    add_thread({record.pid, record.tid}, record.time);
  }
  return true;
}

void MachineTasks::add_processes(const std::set<int>& pids) {
  for (const int pid : pids) {
    for (const int tid : procfs::threads(pid)) add_thread({pid, tid}, monotonic_now());
  }
}

void MachineTasks::sweep() {
  const Timestamp now = monotonic_now();
  for (const KernelThreadId id : std::exchange(gone_, {})) {
    if (tasks_.find(id.tid) == nullptr) tasks_.emit({now, id.pid, id.tid, ExitRecord{}});
  }
  if (now < next_full_sweep_) return;
  next_full_sweep_ = now + std::chrono::seconds(5);
  exited_before_ = std::exchange(just_exited_, {});
  std::vector<Task*> ended;
  for (auto& [tid, task] : tasks_.tasks()) {
    // The signal 0 only asks whether the thread exists.
    if (tgkill(task.pid, tid, 0) != 0 && errno == ESRCH) ended.push_back(&task);
  }
  for (Task* task : ended) tasks_.remove(*task, false);
}

}  // namespace stackwire::native
