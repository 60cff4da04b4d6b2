#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "server/capture/feed/feed.h"
#include "server/capture/feed/thread_files.h"
#include "server/capture/waits/call_facts.h"
#include "server/capture/waits/polled_schedule.h"

namespace stackwire::native {

/// Reads the stack and the cause of each wait that lasts, without stopping the thread: a blocked
/// thread's stack does not change, so one read serves the whole wait.
class WaitWatcher {
 public:
  /// How often `look` should be called while the program is not idle.
  static constexpr Duration kLookEvery = std::chrono::milliseconds(2);

  /// Is given a blocked thread and its program counter before its stack is read. False leaves it.
  using BeforeRead = std::function<bool(KernelThreadId, std::uint64_t)>;

  WaitWatcher(FeedOptions options, RecordQueue& queue, BeforeRead before_read = {});

  /// To be called for every record of the feed, from any thread. The other calls must not overlap.
  void note(const Record& record);

  /// From now on there are no records of context switches, and the watcher makes its own.
  void start_polling();

  /// The sampler has stopped the thread, which the kernel counts as a wait.
  void note_stop(int tid);

  /// Looks at the threads that are due, for as long as its share of the time allows.
  void look();

  /// Looks at all that could be out of date.
  void catch_up();

 private:
  struct WatchedThread {
    explicit WatchedThread(KernelThreadId thread) : id(thread), files(thread.pid, thread.tid) {}

    KernelThreadId id;
    ThreadFiles files;
    std::optional<Timestamp> due;
    /// When its present wait began, or was first seen.
    Timestamp blocked_since;
    /// Its totals when the wait was read, and whether that is a lock, which can change hands.
    std::optional<CpuUse> read_at;
    bool is_at_lock = false;
    PolledSchedule schedule;
    std::optional<PolledSchedule::Look> last_look;
    std::uint64_t stops = 0;
  };

  struct News {
    enum class Kind : std::uint8_t { alive, exec, blocked, running, gone };

    KernelThreadId id;
    Timestamp time;
    Kind kind;
  };

  void take_news();
  void set_due(WatchedThread& thread, std::optional<Timestamp> due);
  void look_at(WatchedThread& thread, bool complete);
  /// Tells the queue what the thread has done since the last look. False if it is not blocked.
  bool poll(WatchedThread& thread, const CpuUse& use, bool complete);
  void read_wait(WatchedThread& thread, const CpuUse& use);

  FeedOptions options_;
  RecordQueue& queue_;
  BeforeRead before_read_;
  bool is_polling_ = false;
  RecordedThreads recorded_;
  CallFacts facts_;
  std::map<int, WatchedThread> threads_;
  std::set<std::pair<Timestamp, int>> agenda_;
  /// The time that looks may still take, and when that was last worked out.
  Duration allowance_;
  Timestamp allowed_at_ = monotonic_now();

  std::mutex news_mutex_;
  std::vector<News> news_;
};

}  // namespace stackwire::native
