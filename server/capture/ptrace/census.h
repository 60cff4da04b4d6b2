#pragma once

#include <map>
#include <set>

#include "profile/capture/missed_threads.h"
#include "server/capture/feed/crash_watcher.h"
#include "server/capture/feed/map_watcher.h"
#include "server/capture/feed/thread_files.h"
#include "server/capture/ptrace/newcomers.h"
#include "server/capture/ptrace/time_account.h"

namespace stackwire::native {

struct KnownProcess {
  /// The CPU clock of all its threads together, and its last reading.
  clockid_t clock = 0;
  Duration cpu_time{};
  /// What the clock has counted and no known thread has shown, so a parked or unknown one has run.
  Duration unexplained{};
  /// The parked threads that the present search has yet to read, the likeliest last.
  std::vector<int> to_search;
  /// What was unexplained when that search began.
  std::optional<Duration> searched_for;
  std::set<int> tids;
  /// As in `procfs::Status`.
  std::array<std::uint64_t, 3> layout{};
  bool has_called_exec = false;
  bool has_started_threads = false;
  /// Whether the kernel forbids sampling it, which has been reported.
  bool is_refused = false;
  MapWatcher maps;

  [[nodiscard]] bool is_32_bit() const { return layout[2] > 0 && layout[2] <= UINT32_MAX; }
};

/// All that a sample takes from a thread while it stands still.
struct Capture {
  tracee::Snapshot snapshot;
  std::string stack;
  std::shared_ptr<Splicer> splicer;
};

struct KnownThread {
  int pid = 0;
  int tid = 0;
  ThreadFiles files;
  std::string name;
  /// As last read.
  CpuUse use;
  /// When it was last known not to have exited.
  Timestamp alive_at;
  /// When it was last found to have run.
  Timestamp active_at;
  TimeAccount account;
  bool has_sample = false;

  // The rest is what the sampler remembers from its last look at the thread.
  std::optional<CpuUse> use_at_look;
  /// Where it is blocked, if that has been read. One read serves the whole wait.
  std::optional<Capture> wait;
  Scheduling scheduling;
  bool was_preempted = false;
  /// Its user time when it was found blocked in a transfer that it may still be in.
  std::optional<Duration> user_time_in_transfer;
  /// Up to when samples have accounted for its life.
  Timestamp sampled_until;
};

/// Knows the threads of a process and of its descendants from /proc alone, and writes their names,
/// execs and exits into the queue.
///
/// Only the active threads are read all the time. The others are parked, and cost nothing until
/// their process's CPU clock shows time that the active ones do not explain.
class Census {
 public:
  /// Is called when a thread that has a `wait` turns out to have left it, with about when it did.
  using WaitEnded = std::function<void(KnownThread& thread, Timestamp end)>;

  /// `adopter` is the process that becomes the parent of the first process's orphans, if it has no
  /// other children.
  Census(const FeedOptions& options, int adopter, RecordQueue& queue, WaitEnded wait_ended);

  /// Finds new threads, and parked ones that have woken.
  void update();
  /// Follows a process from now on, even if it descends from none that is known.
  void adopt(int pid) {
    if (!processes_.contains(pid)) add_process(pid, false);
  }
  /// Reads every thread.
  void update_all();

  [[nodiscard]] std::vector<int> active() const { return {active_.begin(), active_.end()}; }
  [[nodiscard]] bool is_active(int tid) const { return active_.contains(tid); }
  [[nodiscard]] std::size_t size() const { return threads_.size(); }
  KnownThread* find(int tid);
  /// The thread with the next higher id, or else with the lowest. There must be a thread.
  KnownThread& next_after(int tid);
  KnownProcess& process_of(const KnownThread& thread) { return processes_.at(thread.pid); }
  /// Whether the first process is still waiting for its exec.
  [[nodiscard]] bool is_before_exec() const { return before_exec_; }

  /// Reads the thread's CPU use. If it has gone, it is removed, and the result is false.
  bool refresh(KnownThread& thread);
  /// The same for a value that has just been read.
  void note_use(KnownThread& thread, const CpuUse& use);
  /// Reads the thread's status, and reports a new name or an exec.
  std::optional<procfs::Status> read_status(KnownThread& thread);
  void remove(KnownThread& thread);

  /// Of all the processes, since the census began.
  Duration cpu_time();
  void report_crashes() { crashes_.report(queue_); }

 private:
  /// With `is_new`, it has started since the census began, so all of its time counts.
  void add_process(int pid, bool is_new);
  void add_thread(int pid, int tid, bool is_new);
  void add_newcomers();
  void add_descendants(bool are_new);
  void note_exec(KnownThread& leader, const procfs::Status& status);
  /// `ran` is the CPU time that the thread has used since.
  void end_wait(KnownThread& thread, Duration ran);
  void read_clocks();
  /// Reads parked threads until the process's time is explained, or until `end`.
  void search(int pid, Timestamp end);
  void park_idle_threads();
  void drop_ended_processes();
  void read_children_time();

  FeedOptions options_;
  RecordQueue& queue_;
  WaitEnded wait_ended_;
  bool before_exec_;
  int adopter_;
  Newcomers newcomers_;
  CrashWatcher crashes_;
  MissedThreads missed_;
  std::map<int, KnownProcess> processes_;
  std::map<int, KnownThread> threads_;
  std::set<int> active_;
  /// The processes with unexplained time, and those whose last known thread has gone.
  std::set<int> restless_;
  std::set<int> emptied_;
  Timestamp next_clock_reading_;
  Timestamp next_full_listing_;
  /// What the processes' clocks have counted.
  Duration clocked_time_{};
  /// The time of the first process and of the children that it has waited for, which covers those
  /// that were too short to be seen, and the same for all processes when the census began.
  Duration family_time_{};
  Duration family_time_before_{};
};

}  // namespace stackwire::native
