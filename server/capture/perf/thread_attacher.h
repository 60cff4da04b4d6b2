#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <set>

#include "server/capture/feed/feed.h"
#include "server/capture/perf/perf_events.h"

namespace stackwire::native {

/// Opens perf events on the threads that cannot inherit them: those that exist when the recording
/// starts, and all of them when a CPU comes online. It queues records for what they did before.
/// Calls must not overlap.
class ThreadAttacher {
 public:
  /// `events_mutex` is held for each use of `events`.
  ThreadAttacher(FeedOptions options, PerfEvents& events, std::mutex& events_mutex,
                 RecordQueue& queue);

  /// Attaches to the program and its descendants. Throws `Error` if the program itself is refused.
  void attach_to_program();

  /// Attaches every sampled thread to the rings from `first_ring` on, which are new.
  /// `between_threads` is called often, since this takes a while for thousands of threads.
  void attach_to_new_rings(std::size_t first_ring, const std::function<void()>& between_threads);

  /// Keeps the list of sampled threads. To be called with the feed's records in time order.
  void note(const Record& record);

 private:
  struct SampledThread {
    int pid = 0;
    /// A thread with this id that started later is another one.
    Timestamp seen_at;
    bool is_before_exec = false;
  };

  /// One walk over the processes.
  struct Pass {
    std::size_t first_ring = 0;
    std::function<void()> between_threads = [] {};
    std::set<int> seen_threads;

    [[nodiscard]] bool is_first() const { return first_ring == 0; }
  };

  std::set<int> forget_exited_threads();
  void attach_to_trees(const std::set<int>& roots, Pass& pass);
  void attach_to_process(int pid, Pass& pass);
  bool attach_to_thread(KernelThreadId id, const Pass& pass);
  [[nodiscard]] bool has_missed_records(int tid, const procfs::Status& status,
                                        const Pass& pass) const;

  FeedOptions options_;
  PerfEvents& events_;
  std::mutex& events_mutex_;
  RecordQueue& queue_;
  /// By thread id. /proc cannot replace it, since an orphan is no longer in the program's tree.
  std::map<int, SampledThread> threads_;
};

}  // namespace stackwire::native
