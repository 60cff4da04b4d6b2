#include "server/capture/signal/signal_feed.h"

#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <map>
#include <utility>

#include "profile/model/losses.h"
#include "server/capture/feed/map_watcher.h"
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

class SignalFeed final : public Feed {
 public:
  explicit SignalFeed(const FeedOptions& options)
      : options_(options), handler_(options.stack_bytes) {
    list_threads();
  }

  Records take() override {
    const Timestamp now = monotonic_now();
    const std::uint64_t dropped = handler_.drain([this](const Interruption& found) { add(found); });
    if (dropped > 0) queue_.push({.body = LossRecord{loss::kSamplerBehind, dropped}});
    if (now - listed_at_ >= kListThreadsEvery) list_threads();
    return {queue_.take(), now};
  }

  [[nodiscard]] RecordResolver::Timing timing() const override { return {}; }

 private:
  struct TimedThread {
    /// None for a thread that is left out.
    std::optional<CpuTimer> timer;
    std::string name;
    /// Its CPU time when it was last known to take the signal.
    Duration used_when_sampled{};
    bool was_sampled = false;
    bool was_reported = false;
  };

  void list_threads() {
    listed_at_ = monotonic_now();
    std::vector<int> tids = procfs::threads(options_.pid);
    std::ranges::sort(tids);
    std::erase_if(threads_, [&](const auto& known) {
      if (std::ranges::binary_search(tids, known.first)) return false;
      queue_.push({listed_at_, options_.pid, known.first, ExitRecord{}});
      return true;
    });
    for (const int tid : tids) {
      const auto [entry, is_new] = threads_.try_emplace(tid);
      if (!is_new) {
        check_is_sampled(entry->second);
      } else if (!options_.leaves_out || !options_.leaves_out(options_.pid, tid)) {
        entry->second.timer.emplace(tid, options_.interval);
        const auto status = procfs::status(options_.pid, tid);
        if (status) rename(tid, entry->second, status->name);
      }
    }
  }

  void check_is_sampled(TimedThread& thread) {
    if (!thread.timer || thread.was_reported) return;
    const Duration used = thread.timer->used();
    if (std::exchange(thread.was_sampled, false)) thread.used_when_sampled = used;
    if (used - thread.used_when_sampled < options_.interval + kMostUnsampled) return;
    thread.was_reported = true;
    queue_.push({.body = LossRecord{loss::kThreadNotSampled, 1,
                                    "The thread '" + thread.name +
                                        "' ran and was not sampled. It blocks SIGPROF, or ulimit "
                                        "-i allows it no timer."}});
  }

  void rename(int tid, TimedThread& thread, std::string_view name) {
    if (name == thread.name) return;
    thread.name = name;
    queue_.push({monotonic_now(), options_.pid, tid, NameRecord{thread.name}});
  }

  void add(const Interruption& found) {
    const auto thread = threads_.find(found.tid);
    if (thread == threads_.end()) return;
    thread->second.was_sampled = true;
    rename(found.tid, thread->second, found.thread_name.data());
    maps_.look(options_.pid, found.program_counter, queue_);
    const Duration period = options_.interval * found.periods;
    queue_.push({found.time - period, options_.pid, found.tid,
                 SampleRecord{.period = static_cast<std::uint64_t>(period.count()),
                              .ip = ProcessAddress{found.program_counter},
                              .user_arch = kHostArch,
                              .register_mask = traits_of(kHostArch).perf_mask(),
                              .registers = found.registers,
                              .stack = found.stack}});
  }

  FeedOptions options_;
  /// Declared before the timers, so that it is installed before their first signal and removed
  /// after their last.
  SignalHandler handler_;
  std::map<int, TimedThread> threads_;
  Timestamp listed_at_;
  MapWatcher maps_;
  RecordQueue queue_;
};

}  // namespace

std::unique_ptr<Feed> start_signal_feed(const FeedOptions& options) {
  return std::make_unique<SignalFeed>(options);
}

}  // namespace stackwire::native
