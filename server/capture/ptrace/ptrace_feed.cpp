#include <algorithm>
#include <atomic>
#include <random>
#include <thread>

#include "profile/model/losses.h"
#include "server/capture/feed/feed.h"
#include "server/capture/ptrace/thread_sampler.h"
#include "server/capture/tracer/channel.h"

namespace stackwire::native {
namespace {

/// Runs a `ThreadSampler` on a thread of its own.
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
          has_ended_ = true;
        }) {}

  Records take() override { return {.records = queue_.take(), .until = monotonic_now()}; }

  void catch_up() override {
    is_behind_ = true;
    while (is_behind_ && !has_ended_) std::this_thread::sleep_for(std::chrono::microseconds(500));
  }

  [[nodiscard]] RecordResolver::Timing timing() const override {
    return {.with_wait_stacks = true};
  }

 private:
  void run(const std::stop_token& stop, Duration interval) {
    tracer::wake_promptly();
    // Evenly spaced samples would fall in step with a program that is driven by a timer.
    std::minstd_rand random(gettid());
    std::uniform_int_distribution<Duration::rep> spacing(interval.count() * 3 / 4,
                                                         interval.count() * 5 / 4);
    for (Timestamp next_sample = monotonic_now(); !stop.stop_requested();) {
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
