#include "server/capture/perf/ring_readers.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include <condition_variable>
#include <csignal>
#include <unordered_map>
#include <utility>

#include "server/capture/tasks/thread_files.h"
#include "server/system/scheduling.h"

namespace stackwire::native {
namespace {

/// SIGURG is ignored by default, so one that is still pending when its reader ends does no harm.
constexpr int kTickSignal = SIGURG;
/// A reader that comes later than this has not taken the CPU at the tick, unless the CPU is slow.
constexpr Duration kLongestWakeUp = std::chrono::microseconds(100);

/// A thread's first ticks are all read, as a short thread may get no later one. That ends at
/// whichever of these two limits comes first.
constexpr std::uint64_t kFirstTicks = 200;
constexpr Duration kTimeForFirstTicks = std::chrono::milliseconds(40);
constexpr std::size_t kMaxCountedThreads = 65'536;

/// Runs `step` until a stop is requested. If memory runs out, the records stay in their ring, and
/// the kernel counts what overflows.
void repeat(const std::stop_token& stop, PerfRing& ring, const auto& step) {
  while (!stop.stop_requested()) {
    try {
      step();
    } catch (...) {
      ring.copies().note_failure();
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  }
}

long own_context_switches() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nvcsw + usage.ru_nivcsw;
}

class TickReader {
 public:
  TickReader(PerfRing& ring, ScriptReaders& scripts, const CapturePlan& plan, std::stop_token stop)
      : ring_(ring),
        stop_(std::move(stop)),
        scripts_(scripts),
        share_(plan.script_reading_share),
        least_skipped_(static_cast<int>((plan.stop_spacing - Duration(1)) / plan.interval)) {}

  void handle_tick(const sigset_t& signal) {
    const Timestamp woken_at = monotonic_now();
    const long switches = own_context_switches();
    std::optional<HeldRecord> held = ring_.copy_all_but_last_sample();
    if (!held) return;
    const Record tick{held->record.time, held->record.pid, held->record.tid};
    auto& sample = std::get<SampleRecord>(held->record.body);
    const bool is_fault = sample.origin == SampleOrigin::page_fault;
    has_faults_ |= is_fault;
    const Duration period = is_fault ? kLongestWakeUp : Duration(sample.period);
    const Duration delay = woken_at - tick.time;
    shortest_delay_ = std::min(shortest_delay_, delay);
    // Script frames do not change while a thread is in the kernel.
    const bool has_preempted =
        delay < (sample.in_kernel ? period : longest_wake_up()) && sched_getcpu() == ring_.cpu();
    if (reads_of_thread_.size() > kMaxCountedThreads) reads_of_thread_.clear();
    std::uint64_t& reads = reads_of_thread_[tick.tid];
    const bool is_due = is_fault || is_among_first(reads) || ring_.samples() >= next_read_;
    const bool is_script = scripts_.is_known_to_need_still_thread(tick.pid);
    const bool is_read = has_preempted && is_due && is_script;
    if (is_read) {
      sample.splicer = scripts_.capture(tick.pid, tick.tid, ThreadMotion::stopped, sample);
      // The sampled thread may have run if it was moved, or if this thread has lost the CPU.
      held->is_inspected = is_on_this_cpu(tick) && own_context_switches() == switches;
    }
    ring_.copies().push(std::move(*held));
    if (has_preempted) report_stop(tick, woken_at);
    if (is_fault) return;
    if (is_read) {
      // Skipped ticks go to the thread's next sample. Their number must depend neither on the stack
      // that was read last nor on when the thread runs, so it follows the average cost, and is a
      // count of ticks, not a time.
      const Cost cost =
          std::min<Cost>(monotonic_now() - woken_at, 4 * average_cost_ + kLongestWakeUp);
      average_cost_ += (cost - average_cost_) / 32;
      const auto skipped = static_cast<int>(average_cost_ / (share_ * period));
      next_read_ = ring_.samples() + std::max(skipped, least_skipped_) + 1;
      if (is_among_first(++reads)) return;
    } else if (least_skipped_ == 0) {
      return;
    } else if (is_due && !is_script) {
      // Other programs are not to be preempted more often than scripts are.
      next_read_ = ring_.samples() + least_skipped_ + 1;
    }
    sleep_until_next_read(signal, tick, period);
  }

 private:
  using Cost = std::chrono::duration<double, std::nano>;

  /// On a slow CPU, a fixed limit would reject most wake-ups that did preempt the thread.
  [[nodiscard]] Duration longest_wake_up() const {
    return std::clamp(3 * shortest_delay_, kLongestWakeUp, 2 * kLongestWakeUp);
  }

  [[nodiscard]] bool is_among_first(std::uint64_t reads) const {
    return least_skipped_ == 0 && reads < kFirstTicks && reads * average_cost_ < kTimeForFirstTicks;
  }

  /// An idle CPU may take over a thread that waits for this one.
  bool is_on_this_cpu(const Record& tick) {
    if (std::exchange(last_tid_, tick.tid) != tick.tid || !last_files_)
      last_files_.emplace(tick.pid, tick.tid);
    const std::optional<procfs::Status> status = last_files_->status();
    if (!status) last_files_.reset();
    return status && status->cpu == ring_.cpu();
  }

  /// One timer costs the program less than being woken at each skipped tick.
  void sleep_until_next_read(const sigset_t& signal, const Record& tick, Duration period) {
    const auto skipped = static_cast<std::int64_t>(next_read_ - ring_.samples()) - 1;
    // A page fault that came during a sleep would have no script frames.
    if (skipped < 2 || has_faults_) return;
    // The capture's thread waits for this one when it changes the events, so a stop ends the sleep.
    Mutex mutex;
    MutexLock lock(mutex);
    std::condition_variable_any().wait_for(lock, stop_, period * skipped + period / 2,
                                           [] { return false; });
    const Timestamp slept_until = monotonic_now();
    const timespec at_once{};
    sigtimedwait(&signal, nullptr, &at_once);
    ring_.copy();
    report_stop(tick, slept_until);
  }

  void report_stop(const Record& tick, Timestamp start) {
    const Timestamp now = monotonic_now();
    ring_.copies().push(HeldRecord({now, tick.pid, tick.tid, StopRecord{now - start}}));
  }

  PerfRing& ring_;
  std::stop_token stop_;
  ScriptReaders& scripts_;
  double share_;
  int least_skipped_;
  Cost average_cost_{};
  Duration shortest_delay_ = kLongestWakeUp;
  bool has_faults_ = false;
  std::uint64_t next_read_ = 0;
  std::unordered_map<int, std::uint64_t> reads_of_thread_;
  int last_tid_ = 0;
  std::optional<ThreadFiles> last_files_;
};

}  // namespace

std::jthread start_overflow_reader(const std::vector<std::shared_ptr<PerfRing>>& rings) {
  Descriptor wake(eventfd(0, EFD_CLOEXEC));
  if (!wake) throw system_failure("cannot start sampling");
  std::vector<pollfd> watched = {{wake.get(), POLLIN}};
  for (const auto& ring : rings) watched.push_back({ring->descriptor(), POLLIN});
  return std::jthread(
      [rings, watched, wake = std::move(wake)](const std::stop_token& stop) mutable {
        const std::stop_callback on_stop(stop, [&] { eventfd_write(wake.get(), 1); });
        repeat(stop, *rings.front(), [&] {
          poll(watched.data(), watched.size(), -1);
          for (const auto& ring : rings) ring->copy();
        });
      });
}

std::jthread start_tick_reader(std::shared_ptr<PerfRing> ring, std::vector<int> events,
                               ScriptReaders& scripts, const CapturePlan& plan) {
  return std::jthread([ring = std::move(ring), events = std::move(events), &scripts,
                       &plan](const std::stop_token& stop) {
    move_to_cpu(ring->cpu());
    wake_promptly();
    sigset_t tick;
    sigemptyset(&tick);
    sigaddset(&tick, kTickSignal);
    pthread_sigmask(SIG_BLOCK, &tick, nullptr);
    const f_owner_ex owner{F_OWNER_TID, gettid()};
    const std::stop_callback on_stop(stop, [&] { tgkill(getpid(), owner.pid, kTickSignal); });
    for (const int event : events) {
      fcntl(event, F_SETOWN_EX, &owner);
      fcntl(event, F_SETSIG, kTickSignal);
      fcntl(event, F_SETFL, O_ASYNC);
    }
    TickReader reader(*ring, scripts, plan, stop);
    repeat(stop, *ring, [&] {
      sigwaitinfo(&tick, nullptr);
      reader.handle_tick(tick);
    });
    for (const int event : events) fcntl(event, F_SETFL, 0);
  });
}

}  // namespace stackwire::native
