#include "server/capture/perf/thread_attacher.h"

#include <unistd.h>

#include <algorithm>
#include <span>

#include "server/system/cpu_clock.h"

namespace stackwire::native {
namespace {

/// Threads are listed again until no new one shows up, but at most this often, since a program may
/// start them all the time. Those that an attached thread starts inherit its events.
constexpr int kMaxAttachRounds = 5;

bool has_started_after(const procfs::Status& status, Timestamp time) {
  // /proc gives the start in clock ticks since boot, a clock that also runs during a suspend.
  const Duration tick = Duration(std::chrono::seconds(1)) / sysconf(_SC_CLK_TCK);
  const Duration since_then = monotonic_now() - time;
  const Duration since_boot = read_clock(CLOCK_BOOTTIME).value_or(Duration{});
  return tick * static_cast<Duration::rep>(status.start_time) > since_boot - since_then;
}

constexpr DiagnosticKind kOutOfDescriptors{"out_of_descriptors",
                                           "Some threads are not sampled: each needs several file "
                                           "descriptors for every CPU. Raise ulimit -n."};
constexpr DiagnosticKind kPerfRefused{"perf_refused", "{}"};

struct Attacher {
  /// A thread that exited on a CPU with no events left no record. Returns the processes that
  /// remain, among which may be orphans that /proc no longer shows in the program's tree.
  std::set<int> forget_exited_threads() {
    std::set<int> processes;
    for (auto next = tasks.tasks().begin(); next != tasks.tasks().end();) {
      Task& task = (next++)->second;
      const std::optional<procfs::Status> status = procfs::status(task.pid, task.tid);
      if (status && !status->has_exited() && !has_started_after(*status, task.seen_at)) {
        processes.insert(task.pid);
      } else {
        tasks.remove(task, false);
      }
    }
    return processes;
  }

  void attach_to_process(int pid) {
    // What /proc says is dated before the events open, so that their own records come after it.
    const Timestamp before = monotonic_now();
    const bool is_new = !seen_threads.contains(pid);
    // A descendant of a process that joins a group may be recorded already.
    if (is_new && first_ring == 0 && tasks.has_process(pid)) return;
    for (const int tid : procfs::threads(pid)) {
      if (!seen_threads.insert(tid).second || (scope.leaves_out && scope.leaves_out(pid, tid)))
        continue;
      const Timestamp found_at = monotonic_now();
      if (attach_to_thread({pid, tid})) describe({pid, tid}, before, found_at);
    }
    if (!is_new || tasks.is_before_exec()) return;
    tasks.emit_mappings(pid, before);
  }

  void attach_to_trees(const std::set<int>& roots) {
    for (int round = 0; round < kMaxAttachRounds; ++round) {
      const std::size_t before = seen_threads.size();
      for (const int pid : scope.with_descendants(roots)) attach_to_process(pid);
      if (seen_threads.size() == before || tasks.is_before_exec()) break;
    }
  }

  bool attach_to_thread(KernelThreadId id) {
    LossRecord lost{loss::kThreadNotSampled, 1, kOutOfDescriptors()};
    try {
      const PerfEvents::Attached result = events.attach(id.pid, id.tid, first_ring);
      if (result != PerfEvents::Attached::no_descriptors)
        return result == PerfEvents::Attached::yes;
    } catch (const Error& error) {
      refusals.try_emplace(id.pid, error.what());
      lost.explanation = kPerfRefused(error.what());
    }
    tasks.emit({.body = lost});
    return false;
  }

  /// Emits the thread's name and state, if the records so far may be wrong about them.
  void describe(KernelThreadId id, Timestamp before, Timestamp found_at) {
    const bool is_known = tasks.find(id.tid) != nullptr;
    Task* task = tasks.discover(id, first_ring > 0, before);
    const auto status = task != nullptr ? procfs::status(id.pid, id.tid) : std::nullopt;
    if (!status || tasks.is_before_exec()) return;
    const bool has_missed_records =
        !is_known || std::ranges::count(std::span(events.rings()).subspan(first_ring), status->cpu,
                                        &PerfRing::cpu) > 0;
    const bool has_missed_exec =
        id.tid == id.pid && status->has_called_exec && !tasks.process_of(*task).has_called_exec;
    if (has_missed_exec || (is_known && has_missed_records)) {
      tasks.add_perf_record(
          HeldRecord({before, id.pid, id.tid, NameRecord{status->name, has_missed_exec}}));
      tasks.process_of(*task).is_in_exec = false;
    }
    using To = SwitchRecord::To;
    if (!has_missed_records || !tasks.has_switches) return;
    tasks.add_perf_record(
        HeldRecord({found_at, id.pid, id.tid,
                    SwitchRecord{status->state == 'R' ? To::runnable : To::blocked}}));
  }

  const Scope& scope;
  PerfEvents& events;
  TaskTable& tasks;
  std::size_t first_ring;
  std::set<int> seen_threads;
  /// The kernel's reason for each process that it has refused.
  std::map<int, std::string> refusals;
};

}  // namespace

void attach_to_processes(const std::set<int>& roots, bool must_succeed, const Scope& scope,
                         PerfEvents& events, TaskTable& tasks) {
  Attacher attacher{scope, events, tasks, 0};
  attacher.attach_to_trees(roots);
  const auto is_refused = [&](int pid) { return attacher.refusals.contains(pid); };
  if (must_succeed && !roots.empty() && std::ranges::all_of(roots, is_refused))
    throw Error(attacher.refusals.at(*roots.begin()));
}

void attach_to_new_rings(std::size_t first_ring, const Scope& scope, PerfEvents& events,
                         TaskTable& tasks) {
  Attacher attacher{scope, events, tasks, first_ring};
  attacher.attach_to_trees(attacher.forget_exited_threads());
}

}  // namespace stackwire::native
