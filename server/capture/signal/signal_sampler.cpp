#include "server/capture/signal/signal_sampler.h"

#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <map>
#include <utility>

#include "server/capture/signal/signal_handler.h"
#include "server/system/cpu_clock.h"

namespace stackwire::native {
namespace {

/// There is no notification of a new thread, so /proc/self/task is read this often.
constexpr Duration kListThreadsEvery = std::chrono::milliseconds(20);
/// A thread that uses this much CPU time without a sample is reported: the signal does not reach
/// it.
constexpr Duration kMostUnsampled = std::chrono::milliseconds(200);

/// Signals one thread whenever it has used another interval of CPU time. Unlike a timer on real
/// time, it leaves a thread that sleeps asleep.
class CpuTimer {
 public:
  // pthread_getcpuclockid needs a pthread_t, and only the thread id is known. So the clock's id is
  // made as the kernel defines it: make_thread_cpuclock in include/linux/posix-timers.h.
  CpuTimer(int tid, Duration interval) : clock_(~tid * 8 | 6), used_before_(clock_time()) {
    sigevent event{};
    event.sigev_notify = SIGEV_THREAD_ID;
    event.sigev_signo = kSampleSignal;
    event._sigev_un._tid = tid;
    if (timer_t made{}; timer_create(clock_, &event, &made) == 0) timer_ = made;
    const auto seconds = std::chrono::floor<std::chrono::seconds>(interval);
    const timespec period{seconds.count(), (interval - seconds).count()};
    const itimerspec schedule{period, period};
    if (timer_) timer_settime(*timer_, 0, &schedule, nullptr);
  }
  CpuTimer(const CpuTimer&) = delete;
  CpuTimer& operator=(const CpuTimer&) = delete;
  ~CpuTimer() {
    if (timer_) timer_delete(*timer_);
  }

  /// The thread's CPU time since this was made.
  [[nodiscard]] Duration used() const { return clock_time() - used_before_; }

 private:
  [[nodiscard]] Duration clock_time() const { return read_clock(clock_).value_or(Duration{}); }

  clockid_t clock_;
  Duration used_before_;
  std::optional<timer_t> timer_;
};

class SignalSampler final : public Sampler {
 public:
  SignalSampler(const CapturePlan& plan, TaskTable& tasks)
      : plan_(plan), tasks_(tasks), handler_(plan.stack_bytes) {
    list_threads();
  }

  Timestamp run() override {
    if (monotonic_now() >= next_listing_) list_threads();
    return next_listing_;
  }

  void catch_up(Timestamp /*now*/) override {
    const std::uint64_t dropped = handler_.drain([this](const Interruption& found) { add(found); });
    if (dropped > 0) tasks_.emit({.body = LossRecord{loss::kSamplerBehind, dropped}});
  }

 private:
  struct ThreadTimer {
    ThreadTimer(int tid, Duration interval) : timer(tid, interval) {}

    CpuTimer timer;
    /// The thread's CPU time when it was last known to take the signal.
    Duration used_when_sampled{};
    bool was_sampled = false;
    bool was_reported = false;
  };

  void list_threads() {
    const int pid = plan_.scope.pid;
    next_listing_ = monotonic_now() + kListThreadsEvery;
    std::vector<int> tids = procfs::threads(pid);
    std::ranges::sort(tids);
    // The last samples of a thread that has exited come first.
    catch_up({});
    std::erase_if(timers_, [&](const auto& known) {
      if (std::ranges::binary_search(tids, known.first)) return false;
      tasks_.remove(*tasks_.find(known.first), false);
      return true;
    });
    for (const int tid : tids) {
      if (const auto known = timers_.find(tid); known != timers_.end()) {
        check_is_sampled(*tasks_.find(tid), known->second);
      } else if (!plan_.scope.leaves_out(pid, tid) &&
                 tasks_.discover({pid, tid}, true) != nullptr) {
        timers_.try_emplace(tid, tid, plan_.interval);
      }
    }
  }

  void check_is_sampled(const Task& task, ThreadTimer& thread) {
    static constexpr DiagnosticKind kSignalBlocked{
        "signal_not_delivered",
        "The thread '{}' ran but was not sampled. Either it blocks SIGPROF, or ulimit -i is too "
        "low to give it a timer."};
    if (thread.was_reported) return;
    const Duration used = thread.timer.used();
    if (std::exchange(thread.was_sampled, false)) thread.used_when_sampled = used;
    if (used - thread.used_when_sampled < plan_.interval + kMostUnsampled) return;
    thread.was_reported = true;
    tasks_.emit({.body = LossRecord{loss::kThreadNotSampled, 1, kSignalBlocked(task.name)}});
  }

  void add(const Interruption& found) {
    const auto thread = timers_.find(found.tid);
    if (thread == timers_.end()) return;
    thread->second.was_sampled = true;
    Task& task = *tasks_.find(found.tid);
    const Duration period = plan_.interval * found.periods;
    const Timestamp time = found.time - period;
    if (task.name != found.thread_name.data()) {
      task.name = found.thread_name.data();
      tasks_.emit({time, task.pid, task.tid, NameRecord{task.name}});
    }
    tasks_.follow_mappings(task, found.program_counter);
    tasks_.emit({time, task.pid, task.tid,
                 SampleRecord{.period = static_cast<std::uint64_t>(period.count()),
                              .ip = ProcessAddress{found.program_counter},
                              .user_arch = kHostArch,
                              .register_mask = traits_of(kHostArch).perf_mask(),
                              .registers = found.registers,
                              .stack = found.stack}});
  }

  const CapturePlan& plan_;
  TaskTable& tasks_;
  /// Declared before the timers, so that it is installed before their first signal and removed
  /// after their last.
  SignalHandler handler_;
  std::map<int, ThreadTimer> timers_;
  Timestamp next_listing_;
};

}  // namespace

std::unique_ptr<Sampler> start_signal_sampler(const CapturePlan& plan, TaskTable& tasks) {
  return std::make_unique<SignalSampler>(plan, tasks);
}

}  // namespace stackwire::native
