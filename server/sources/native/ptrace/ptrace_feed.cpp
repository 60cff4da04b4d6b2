#include <sys/prctl.h>
#include <sys/syscall.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <random>
#include <thread>

#include "profile/model/losses.h"
#include "server/sources/native/feed/feed.h"
#include "server/sources/native/ptrace/thread_sampler.h"

namespace stackwire::native {
namespace {

/// Asks that the calling thread get a CPU as soon as it wakes, since a stopped thread waits for it.
void wake_promptly() {
  prctl(PR_SET_TIMERSLACK, 1);
  // `struct sched_attr` of sched_setattr(2). From Linux 6.12, a thread that asks for a short slice
  // preempts those with longer ones. It needs no privilege, and earlier kernels ignore it.
  struct {
    std::uint32_t size, policy;
    std::uint64_t flags;
    std::int32_t nice;
    std::uint32_t priority;
    std::uint64_t runtime, deadline, period;
  } attributes{};
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0) return;
  attributes.runtime = Duration(std::chrono::microseconds(300)).count();
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

/// Runs a `ThreadSampler` on a thread of its own, which makes every ptrace call.
class PtraceFeed final : public Feed {
 public:
  explicit PtraceFeed(const FeedOptions& options)
      : queue_(options.handover ? nullptr : options.scripts),
        sampler_(options, queue_),
        thread_([this, interval = options.interval](const std::stop_token& stop) {
          try {
            run(stop, interval);
          } catch (const std::exception& error) {
            queue_.push({.body = LossRecord{loss::kSourceFailed, 1, error.what()}});
          }
          sampler_.stops().let_all_go();
          has_ended_ = true;
        }) {}

  ~PtraceFeed() override {
    thread_.request_stop();
    wait_until([this] { return has_ended_.load(); });
  }

  Records take() override {
    sampler_.stops().reap_ended();
    return {.records = queue_.take(), .until = monotonic_now()};
  }

  void catch_up() override {
    is_behind_ = true;
    wait_until([this] { return !is_behind_ || has_ended_; });
  }

  [[nodiscard]] RecordResolver::Timing timing() const override {
    return {.with_wait_stacks = true};
  }

 private:
  void run(const std::stop_token& stop, Duration interval) {
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &stops, nullptr);
    wake_promptly();
    if (kHostArch != Arch::x86_64) {
      queue_.push({.body = WarningRecord{
                       "On this architecture, a stop by ptrace can end a system call early, with "
                       "EINTR or a short count. --sampler perf stops nothing."}});
    }
    // Evenly spaced samples would fall in step with a program that is driven by a timer.
    std::minstd_rand random(gettid());
    std::uniform_int_distribution<Duration::rep> spacing(interval.count() * 3 / 4,
                                                         interval.count() * 5 / 4);
    for (Timestamp next_sample = monotonic_now(); !stop.stop_requested();) {
      if (StopsPause::is_wanted()) sampler_.stops().let_all_go();
      if (monotonic_now() >= next_sample) {
        sampler_.sample();
        // However late it is, the threads get time to run before they are stopped again.
        next_sample =
            std::max(next_sample + Duration(spacing(random)), monotonic_now() + interval / 2);
      } else {
        sampler_.follow();
      }
      sampler_.watch_waits();
      if (is_behind_) {
        sampler_.catch_up();
        is_behind_ = false;
      }
      // At a low rate too, threads that start, wait and end are looked for this often.
      sampler_.stops().serve_until(
          std::min(next_sample, monotonic_now() + WaitWatcher::kLookEvery));
    }
  }

  void wait_until(const auto& is_done) {
    while (!is_done()) {
      sampler_.stops().reap_ended();
      std::this_thread::sleep_for(std::chrono::microseconds(500));
    }
  }

  RecordQueue queue_;
  ThreadSampler sampler_;
  std::atomic<bool> is_behind_ = false;
  std::atomic<bool> has_ended_ = false;
  std::jthread thread_;
};

}  // namespace

std::unique_ptr<Feed> start_ptrace_feed(const FeedOptions& options) {
  return std::make_unique<PtraceFeed>(options);
}

}  // namespace stackwire::native
