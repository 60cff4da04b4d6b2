#pragma once

#include <map>
#include <set>

#include "profile/runtimes/task_watcher.h"
#include "server/capture/plan/capture_plan.h"
#include "server/capture/runtimes/script_readers.h"
#include "server/capture/tasks/map_watcher.h"
#include "server/capture/tasks/record_queue.h"
#include "server/capture/tasks/thread_files.h"

namespace stackwire::native {

/// A thread that is being recorded.
struct Task {
  int pid = 0;
  int tid = 0;
  ThreadFiles files{pid, tid};
  std::string name;
  /// `use` and `scheduling` were last read at `seen_at`.
  CpuUse use;
  Scheduling scheduling;
  Timestamp seen_at;
  /// When the thread was last found to have run.
  Timestamp active_at;
  /// When the thread's present wait began, or was first seen.
  std::optional<Timestamp> blocked_since;
  /// Whether the last poll has found the thread running, after several waits that no poll has seen.
  bool is_between_short_waits = false;
  /// The thread's CPU time when its time in the kernel was last read.
  Duration cpu_time_at_status{};
  /// The perf event that samples the thread, by CPU and kind of sample.
  std::map<std::uint32_t, std::uint64_t> events;

  /// When the stack of its wait is to be read.
  std::optional<Timestamp> wait_due;
  /// The stop sampler's state for this thread.
  struct {
    /// The part of its CPU time that samples have had the chance to claim.
    Duration covered{};
    /// The time of its latest ticks, if their script frames were not read.
    Duration unread{};
    CpuUse use;
    Scheduling scheduling;
    bool was_preempted = false;
    /// What the last reading of its script frames cost, and when another may follow.
    Duration last_cost{};
    Timestamp affordable_at;
    /// How many of the next stops are made from the thread's own CPU.
    int careful_stops = 0;
    /// Its user time when it was found blocked in a transfer that it may still be in.
    std::optional<Duration> user_time_in_transfer;
  } stops;
};

struct TaskProcess {
  std::string name = "A process";
  /// The subject and the cgroup that were last emitted.
  std::string subject;
  std::string cgroup;
  Descriptor pidfd;
  /// When the last of its threads that have exited was still alive.
  Timestamp last_exit;
  std::set<int> tids;
  /// The last known `procfs::Status::layout`, which an exec changes.
  std::array<std::uint64_t, 3> layout{};
  bool has_called_exec = false;
  /// Whether the process has called exec and mapped nothing since.
  bool is_in_exec = false;
  bool has_started_threads = false;
  /// Whether the kernel forbids ptrace on the process.
  bool is_refused = false;
  /// Whether its script frames can be read only from a thread that stands still.
  bool needs_still_thread = false;
  MapWatcher maps;
  /// The names of the variables at the addresses of its locks.
  std::map<std::uint64_t, std::string> variable_names;
  Duration cpu_time_before_capture{};
  Duration kernel_time_before_capture{};

  /// The poller's state for this process.
  struct {
    Duration cpu_time{};
    /// CPU time that the process's clock has counted and no thread's has. It means that a parked or
    /// unknown thread has run.
    Duration unexplained{};
    /// The parked threads that the present search has yet to read, the likeliest last.
    std::vector<int> to_search;
    /// What was unexplained when that search began.
    std::optional<Duration> searched_for;
  } poll;
  /// The meter's state for this process.
  struct {
    std::optional<Timestamp> due;
    Duration spacing{};
    std::int64_t resident_bytes = 0;
    std::int64_t peak_bytes = 0;
    Timestamp cpu_read_at;
    std::optional<Duration> cpu_time;
    std::size_t readings = 0;
    bool has_baseline = false;
    /// Whether the counters already show that the process is not running.
    bool is_idle = true;
    /// The process's CPU time when `status` was read. The status is read again only after the
    /// process has run.
    std::optional<Duration> time_at_status;
    procfs::Status status;
  } meter;
  /// The await sampler's state for this process.
  struct {
    std::unique_ptr<runtimes::TaskWatcher> watcher;
    std::optional<Timestamp> first_visit;
    Timestamp visited_at;
    Timestamp due;
    Duration cpu_time{};
    /// The CPU time by which the passes over its tasks have exceeded their budget.
    Duration debt{};
    Duration spent_on_new_tasks{};
  } awaits;
};

/// The threads and processes of a capture, which all its samplers share. They also emit their
/// records through it. With perf events, `add_perf_record` keeps it up to date. Otherwise /proc
/// does, and the table itself emits the names, execs and exits.
///
/// A thread is active if it has run lately. The others are parked, and cost nothing.
class TaskTable {
 public:
  /// `scripts` may be null.
  TaskTable(const CapturePlan& plan, RecordQueue& output, ScriptReaders* scripts);

  void emit(Record record) { emit(HeldRecord(std::move(record))); }
  void emit(HeldRecord held);
  /// Updates the table from a record of the kernel's, and emits it. They must come in time order.
  void add_perf_record(HeldRecord held);
  /// Adds a thread that was found in /proc at `time`. With `is_new`, it has started since the
  /// capture began, so all of its time counts. Returns null if it has exited.
  Task* discover(KernelThreadId id, bool is_new, Timestamp time = monotonic_now());
  /// Removes a thread that /proc no longer shows. With `is_reported`, perf events emit its exit.
  void remove(Task& task, bool is_reported);
  /// Forgets the processes that have ended, and emits a marker for each that a signal has killed.
  /// The first process is kept, since a command stays a zombie and so keeps its account.
  void drop_ended_processes();

  /// Reads the thread's status. Without perf events, this is how a new name or an exec is noticed.
  std::optional<procfs::Status> read_status(Task& task);
  /// Makes sure that the code around a thread's program counter has been emitted.
  void follow_mappings(Task& task, std::uint64_t program_counter);
  /// Emits all the code that /proc shows for a process, dated `time`.
  void emit_mappings(int pid, Timestamp time);
  /// Emits the process's title and cgroup again if they have changed. No event reports such a
  /// change.
  void refresh_title(int pid);
  void set_blocked(Task& task, Timestamp since) const;
  /// Warns that a process is not sampled because it has privileges that this one lacks.
  void report_privileged(std::string_view name);

  Task* find(int tid);
  /// Whether any thread of the process is known.
  [[nodiscard]] bool has_process(int pid) const;
  TaskProcess& process_of(const Task& task) { return processes_.at(task.pid); }
  std::map<int, TaskProcess>& processes() { return processes_; }
  std::map<int, Task>& tasks() { return tasks_; }
  std::set<int>& active() { return active_; }
  /// Whether the first process is still waiting for its exec.
  [[nodiscard]] bool is_before_exec() const { return is_before_exec_; }
  [[nodiscard]] bool has_perf_records() const { return has_perf_records_; }

  /// Whether records of context switches still tell when threads run and wait.
  bool has_switches;
  /// When the latest fetch of context switches was due. The reader of their waits clears it.
  std::optional<Timestamp> switches_were_due;
  /// This is called for each wait that begins, and for each thread that is between short waits.
  std::function<void(Task&)> on_blocked = [](Task&) {};

 private:
  Task& insert(KernelThreadId id, Timestamp time);
  void erase(Task& task);
  [[nodiscard]] NameRecord read_title(int pid) const;
  void emit_name(Task& task, Timestamp time, bool is_exec);
  void emit_baseline(Task& task, const procfs::Status& status);
  void note_exec(Task& leader);
  void emit_polled_exec(Task& leader, const procfs::Status& status);

  RecordQueue& output_;
  ScriptReaders* scripts_;
  bool has_perf_records_;
  bool is_before_exec_;
  bool reads_cgroups_;
  int root_;
  std::map<int, TaskProcess> processes_;
  std::map<int, Task> tasks_;
  std::set<int> active_;
  /// The processes whose last known thread has gone.
  std::set<int> emptied_;
};

}  // namespace stackwire::native
