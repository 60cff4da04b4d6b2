#pragma once

#include "server/capture/ptrace/census.h"
#include "server/capture/ptrace/thread_stops.h"
#include "server/capture/waits/wait_watcher.h"

namespace stackwire::native {

/// Decides for each thread whether to sample it and how. One that runs is stopped for a moment.
/// One that is blocked is never stopped, since that would end its call: it is read from outside.
class ThreadSampler {
 public:
  /// Throws `Error` if the process cannot be sampled.
  ThreadSampler(const FeedOptions& options, RecordQueue& queue);

  /// Keeps up with the threads that start and end, between samples that are far apart.
  void follow();
  /// The same, and takes a sample of each thread that is due for one.
  void sample();
  /// Accounts for waits that are still going on, and says what the samples have missed.
  void catch_up();

  void watch_waits() {
    if (waits_) waits_->look();
  }

  ThreadStops& stops() { return stops_; }

 private:
  std::unique_ptr<WaitWatcher> make_wait_watcher();
  void look_at(KnownThread& thread);
  void look_at_runnable(KnownThread& thread, const Scheduling& before, bool is_same_turn);
  void look_at_blocked(KnownThread& thread);
  bool may_be_in_transfer(KnownThread& thread, bool is_same_turn);
  void stop(KnownThread& thread, bool is_on_cpu);
  void note_refusal(KnownThread& thread, int error);

  void take_reply(const tracer::StopRequest& request, const tracer::StopReply& reply,
                  std::string_view stack);
  void sample_stopped(KnownThread& thread, Capture taken, bool is_held);
  /// Gives a sample its share of the time that the thread has run, and queues it.
  void weigh_and_push(KnownThread& thread, const Capture& taken, const procfs::Status& status);
  /// Gives the time since the thread's last sample to the place where it is blocked.
  void sample_wait(KnownThread& thread);
  void sample_wait_until(KnownThread& thread, Timestamp end);
  void sample_long_waits();
  Capture capture_blocked(KnownThread& thread, tracee::Snapshot snapshot);
  /// Adds what is read from outside the thread's stack: new mappings, and its script frames.
  void complete(KnownThread& thread, Capture& taken, ThreadMotion motion);
  void push_sample(KnownThread& thread, const Capture& taken, Duration weight);

  FeedOptions options_;
  RecordQueue& queue_;
  /// It comes before the census, whose first records it must see.
  std::unique_ptr<WaitWatcher> waits_;
  std::shared_ptr<TracerProcess> tracer_;
  Census census_;
  ThreadStops stops_;
  Coverage coverage_;
  Timestamp started_at_ = monotonic_now();
  /// The last thread that `sample_long_waits` came to, and when.
  int wait_cursor_ = 0;
  Timestamp waits_sampled_until_ = started_at_;
};

}  // namespace stackwire::native
