#pragma once

#include <poll.h>

#include <functional>
#include <map>

#include "server/capture/tasks/tracee.h"
#include "server/capture/tracer/messages.h"
#include "server/capture/tracer/tracer_process.h"

namespace stackwire::native {

/// Has the tracer process stop threads for a moment. A thread is traced only from the request until
/// it goes on, because being traced changes a program: signals that it ignores break its calls,
/// exec grants it no privileges, and no debugger can attach.
class ThreadStops {
 public:
  /// If the reply has registers and the request was to hold the thread, it stays stopped until the
  /// listener returns, or until this process is suspended.
  using Listener = std::function<void(const tracer::StopRequest& request,
                                      const tracer::StopReply& reply, std::string_view stack)>;

  /// The tracer for process `pid` and its descendants is started with the first request.
  ThreadStops(int pid, Listener listener) : pid_(pid), listener_(std::move(listener)) {}

  /// Asks for a stop, unless too many are under way. Throws `Error` if the tracer has ended.
  void request(const tracer::StopRequest& request);
  [[nodiscard]] bool is_traced(int tid) const { return busy_.contains(tid); }

  /// Passes the replies that have come to the listener.
  void serve() { serve_for({}); }
  /// Adds the channels on which replies are due.
  void add_descriptors(std::vector<pollfd>& watched) const;

 private:
  struct Stop {
    tracer::StopRequest request;
    Descriptor channel;
  };

  /// Waits until some replies have come, or the time is up, and serves them.
  void serve_for(Duration longest);
  void take_replies(int tid);

  int pid_;
  std::shared_ptr<TracerProcess> tracer_;
  Listener listener_;
  /// The stops that are under way, by thread id.
  std::map<int, Stop> busy_;
  std::vector<Descriptor> idle_;
  std::vector<char> buffer_ = std::vector<char>(sizeof(tracer::StopReply) + tracer::kMaxStackBytes);
};

}  // namespace stackwire::native
