#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "server/sources/native/ptrace/interrupted_call.h"

namespace stackwire::native {

/// Stops threads for a moment. A thread is traced only from the request until it goes on, because
/// being traced changes a program: signals that it ignores break its calls, exec grants it no
/// privileges, no debugger can attach, and it cannot go on while its tracer is suspended.
///
/// One thread makes all the calls, but for `reap_ended`. If it ends, the kernel lets the threads
/// go.
class ThreadStops {
 public:
  /// `capture` is called while a thread stands still, and must be quick.
  ThreadStops(std::function<void(int tid)> capture, RecordQueue& queue)
      : capture_(std::move(capture)), queue_(queue) {}
  ThreadStops(const ThreadStops&) = delete;
  ThreadStops& operator=(const ThreadStops&) = delete;
  ~ThreadStops();

  /// Asks a thread to stop. Returns errno, or 0.
  int request(int pid, int tid);
  [[nodiscard]] bool is_traced(int tid) const { return traced_.contains(tid); }
  [[nodiscard]] bool is_idle() const { return traced_.empty(); }

  /// Captures each thread that has stopped, and lets it go on.
  void serve();
  /// Serves until a thread that is on another CPU has stopped, or for a few microseconds. That is
  /// quicker for the thread than to wake this one first.
  void spin_for(int tid);
  /// Serves until the time has come.
  void serve_until(Timestamp end);
  /// Serves until no thread is traced, or for about a second.
  void let_all_go();

  /// To be called now and then from another thread. An exec waits until the process's other threads
  /// have been reaped, and meanwhile `request` waits for that exec, so it cannot reap them itself.
  void reap_ended();

 private:
  struct Traced {
    int pid = 0;
    std::optional<ShortTransfer> transfer;
    /// Whether the thread has entered the call for a piece of its transfer.
    bool in_piece = false;
  };

  void on_stop(int tid, int code);
  /// False if the transfer is over.
  bool continue_transfer(int tid, Traced& thread, int code) const;
  void warn_if_privilege_was_lost(int pid);
  void serve_for(Duration longest);
  void forget(int tid);

  std::function<void(int tid)> capture_;
  RecordQueue& queue_;
  bool cutting_transfers_ = false;
  /// Held to add to `traced_` or take from it, and by `reap_ended`.
  std::mutex mutex_;
  std::map<int, Traced> traced_;
};

/// While one exists, no sampler of this process keeps a thread stopped. It is for the time that
/// this process is suspended, in which it could not let one go.
class StopsPause {
 public:
  /// Waits for the samplers, for two seconds at most.
  StopsPause();
  StopsPause(const StopsPause&) = delete;
  StopsPause& operator=(const StopsPause&) = delete;
  ~StopsPause();

  static bool is_wanted();
};

}  // namespace stackwire::native
