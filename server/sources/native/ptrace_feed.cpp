#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <future>
#include <map>
#include <thread>

#include "profile/base/error.h"
#include "profile/model/losses.h"
#include "profile/native/missed_threads.h"
#include "server/sources/native/feed.h"
#include "server/sources/native/map_watcher.h"
#include "server/sources/native/tracee.h"

namespace stackwire::native {
namespace {

/// The one thread that makes every ptrace call.
class Tracer {
 public:
  Tracer(const FeedOptions& options, RecordQueue& queue)
      : options_(options), queue_(queue), before_exec_(options.from_exec) {}

  void seize_tree() {
    if (!tracee::cpu_use(gettid())) {
      throw Error(
          "cannot sample with ptrace: this kernel has no /proc/PID/schedstat to weigh samples by");
    }
    // Once a thread is seized its new threads are too, so this ends.
    for (bool found = true; std::exchange(found, false);) {
      for (const int pid : procfs::process_tree(options_.pid)) {
        for (const int tid : procfs::threads(pid))
          found |= !threads_.contains(tid) && seize(pid, tid);
      }
    }
  }

  void run(const std::stop_token& stop) {
    // The kernel announces each stop with SIGCHLD. If another thread takes it, a timeout stands in.
    constexpr Duration kLongestWait = std::chrono::milliseconds(5);
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &stops, nullptr);
    prctl(PR_SET_TIMERSLACK, 1);
    for (Timestamp next_tick = monotonic_now(); !stop.stop_requested();) {
      if (const Timestamp now = monotonic_now(); now >= next_tick) {
        next_tick = std::max(next_tick + options_.interval, now + options_.interval / 2);
        for (auto& [tid, thread] : threads_) tick(tid, thread);
      }
      const timespec pause{
          0, std::clamp(next_tick - monotonic_now(), Duration{}, kLongestWait).count()};
      sigtimedwait(&stops, nullptr, &pause);
      handle_events();
    }
  }

 private:
  struct Traced {
    int pid = 0;
    std::string name;
    bool interrupted = false;
    bool has_sample = false;
    /// Up to when its samples have accounted for it.
    Timestamp sampled_until = monotonic_now();
    Duration cpu_sampled{};
    /// As of the last look. While it stays the same, the thread has not run.
    tracee::CpuUse last_use;
    std::optional<tracee::Snapshot> last_stop;
  };

  bool seize(int pid, int tid) {
    const int error = tracee::seize(tid);
    const std::optional<procfs::Status> status = procfs::status(pid, tid);
    if (error == 0) {
      add_thread(tid, pid);
    } else if (status && status->state != 'Z' &&
               procfs::status_number(tid, "TracerPid") != gettid()) {
      if (pid == options_.pid) throw Error(tracee::seize_refusal(pid, error));
      queue_.push(
          {.body = LossRecord{loss::kThreadNotSampled, 1, tracee::seize_refusal(pid, error)}});
    }
    return error == 0;
  }

  Traced& add_thread(int tid, int pid) {
    Traced& thread = threads_[tid] = {.pid = pid};
    thread.last_use = tracee::cpu_use(tid).value_or(tracee::CpuUse{});
    thread.cpu_sampled = thread.last_use.time;
    if (!before_exec_) update_name(tid, thread);
    return thread;
  }

  /// A new thread's first stop can come before its parent's report of it.
  Traced& thread_for(int tid) {
    const auto known = threads_.find(tid);
    return known != threads_.end()
               ? known->second
               : add_thread(tid, procfs::status_number(tid, "Tgid").value_or(tid));
  }

  std::optional<procfs::Status> update_name(int tid, Traced& thread, bool exec = false) {
    std::optional<procfs::Status> status = procfs::status(thread.pid, tid);
    if (status && (exec || status->name != thread.name)) {
      thread.name = status->name;
      queue_.push({monotonic_now(), thread.pid, tid, NameRecord{thread.name, exec}});
    }
    return status;
  }

  void tick(int tid, Traced& thread) {
    if (before_exec_ || thread.interrupted) return;
    // Stopping a thread again before it has run would keep it from ever running.
    const std::optional<tracee::CpuUse> use = tracee::cpu_use(tid);
    const bool has_run = use && *use != thread.last_use;
    if (options_.wall && thread.last_stop &&
        (!has_run || tracee::is_blocked_at(tid, *thread.last_stop))) {
      // It is not stopped: a call that is restarted would wait for its whole timeout each time.
      sample(tid, thread, monotonic_now() - thread.sampled_until);
      return;
    }
    if (!has_run && !options_.wall) return;
    const std::optional<procfs::Status> status = update_name(tid, thread);
    if (status && (status->state == 'R' || options_.wall)) {
      thread.interrupted = true;
      tracee::interrupt(tid);
    } else if (use) {
      thread.last_use = *use;
    }
  }

  void sample(int tid, Traced& thread, Duration weight) {
    const tracee::Snapshot& stop = *thread.last_stop;
    const std::string stack = tracee::read_stack(tid, stop.stack_pointer, options_.stack_bytes);
    thread.sampled_until = monotonic_now();
    thread.has_sample = true;
    maps_[thread.pid].look(thread.pid, stop.program_counter, queue_);
    // It stands for the time before it, so it is dated back by that much.
    queue_.push({thread.sampled_until - weight, thread.pid, tid,
                 SampleRecord{.period = static_cast<std::uint64_t>(weight.count()),
                              .ip = ProcessAddress{stop.program_counter},
                              .user_arch = stop.arch,
                              .register_mask = traits_of(kHostArch).perf_mask(),
                              .registers = stop.registers,
                              .stack = stack}});
  }

  void sample_stopped(int tid, Traced& thread) {
    thread.last_stop = tracee::read_registers(tid);
    thread.last_use = tracee::cpu_use(tid).value_or(thread.last_use);
    const Duration weight = options_.wall ? monotonic_now() - thread.sampled_until
                                          : thread.last_use.time - thread.cpu_sampled;
    // A thread caught as it wakes has done no work there. What it used goes to its next sample.
    if (!thread.last_stop || (!options_.wall && weight < options_.interval / 4)) return;
    thread.cpu_sampled = thread.last_use.time;
    sample(tid, thread, weight);
  }

  void on_exec(int tid, Traced& thread) {
    // A thread that calls exec takes the id of its leader, and the others are gone.
    std::erase_if(threads_,
                  [&](const auto& other) { return other.first != tid && other.second.pid == tid; });
    before_exec_ = false;
    maps_.erase(tid);
    update_name(tid, add_thread(tid, thread.pid), true);
  }

  void on_stop(int tid, int status) {
    Traced& thread = thread_for(tid);
    const int event = status >> 16;
    const int signal = WSTOPSIG(status);
    // Any stop takes the place of one that was asked for.
    if (std::exchange(thread.interrupted, false) && event != PTRACE_EVENT_EXEC)
      sample_stopped(tid, thread);
    if (event == PTRACE_EVENT_EXEC) on_exec(tid, thread);
    if (event == PTRACE_EVENT_CLONE || event == PTRACE_EVENT_FORK || event == PTRACE_EVENT_VFORK) {
      if (const int child = tracee::new_child(tid); procfs::status(child, child)) thread_for(child);
    }
    if (event == PTRACE_EVENT_STOP && signal != SIGTRAP) {
      tracee::listen(tid);
    } else {
      tracee::resume(tid, event == 0 ? signal : 0);
    }
  }

  /// For a thread that has ended, and is not yet reaped.
  void count_if_missed(int tid) {
    const auto known = threads_.find(tid);
    if (known == threads_.end() || known->second.has_sample) return;
    const std::optional<tracee::CpuUse> use = tracee::cpu_use(tid);
    if (!use) return;
    const std::uint64_t missed = missed_.add(use->time - known->second.cpu_sampled);
    if (missed == 0) return;
    queue_.push({.body = LossRecord{loss::kThreadNotSampled, missed,
                                    "Some threads ended before ptrace could sample them, so their "
                                    "time is missing. perf events miss fewer."}});
  }

  void on_exit(int tid) {
    const auto known = threads_.find(tid);
    if (known == threads_.end()) return;
    queue_.push({monotonic_now(), known->second.pid, tid, ExitRecord{}});
    maps_.erase(tid);
    threads_.erase(known);
  }

  /// Handles the next event of a thread, or with 0 of any. False if there is none.
  bool handle_event(int tid) {
    constexpr int kFlags = WEXITED | WNOHANG | __WALL | __WNOTHREAD;
    siginfo_t next{};
    if (waitid(tid == 0 ? P_ALL : P_PID, tid, &next, kFlags | WNOWAIT) != 0) on_exit(tid);
    if (next.si_pid == 0) return false;
    tid = next.si_pid;
    if (next.si_code != CLD_TRAPPED) count_if_missed(tid);
    if (next.si_code != CLD_TRAPPED && tid == options_.pid &&
        procfs::status_number(tid, "PPid") == getpid()) {
      // Its exit status is not ours to take. From now on it is the first answer for "any thread".
      holds_zombie_ = true;
      on_exit(tid);
      return false;
    }
    int status = 0;
    if (waitpid(tid, &status, WNOHANG | __WALL) != tid) return false;
    WIFSTOPPED(status) ? on_stop(tid, status) : on_exit(tid);
    return true;
  }

  void handle_events() {
    // Bounded, so that a storm of signals or forks does not keep the ticks away.
    for (std::size_t left = threads_.size() + 16; left > 0 && !holds_zombie_ && handle_event(0);
         --left) {
    }
    if (!holds_zombie_) return;
    std::vector<int> tids;
    tids.reserve(threads_.size());
    for (const auto& [tid, thread] : threads_) tids.push_back(tid);
    for (const int tid : tids) handle_event(tid);
  }

  FeedOptions options_;
  RecordQueue& queue_;
  bool before_exec_;
  bool holds_zombie_ = false;
  MissedThreads missed_;
  std::map<int, Traced> threads_;
  std::map<int, MapWatcher> maps_;
};

class PtraceFeed final : public Feed {
 public:
  explicit PtraceFeed(const FeedOptions& options) {
    std::promise<void> seized;
    std::future<void> outcome = seized.get_future();
    thread_ = std::jthread(
        [this, options, seized = std::move(seized)](const std::stop_token& stop) mutable {
          tracer_id_ = gettid();
          Tracer tracer(options, queue_);
          try {
            tracer.seize_tree();
          } catch (const Error&) {
            seized.set_exception(std::current_exception());
            return;
          }
          seized.set_value();
          tracer.run(stop);
        });
    outcome.get();
  }

  /// The kernel lets the tracees go when their tracer ends, with no need to stop them first. That
  /// happens a moment after the join, and until then they cannot be seized again.
  ~PtraceFeed() override {
    thread_.request_stop();
    thread_.join();
    while (procfs::status(getpid(), tracer_id_)) std::this_thread::yield();
  }

  Records take() override { return {.records = queue_.take(), .until = monotonic_now()}; }
  [[nodiscard]] bool reports_switches() const override { return false; }

 private:
  RecordQueue queue_;
  int tracer_id_ = 0;
  std::jthread thread_;
};

}  // namespace

std::unique_ptr<Feed> start_ptrace_feed(const FeedOptions& options) {
  return std::make_unique<PtraceFeed>(options);
}

}  // namespace stackwire::native
