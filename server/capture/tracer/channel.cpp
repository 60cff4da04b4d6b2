#include "server/capture/tracer/channel.h"

#include <poll.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <thread>

#include "server/capture/tracer/messages.h"
#include "server/capture/tracer/privileges.h"
#include "server/capture/tracer/short_calls.h"
#include "server/system/scheduling.h"

namespace stackwire::native::tracer {
namespace {

/// A thread that has begun to wait must not be stopped, because its call may start its timeout
/// again. So a request that was held up is checked against the thread's present state.
bool is_outdated(const StopRequest& request) {
  const Duration age = monotonic_now() - request.seen_at;
  if (age < std::chrono::microseconds(200)) return false;
  if (age > std::chrono::milliseconds(20)) return true;
  const std::optional<procfs::Status> status = procfs::status(request.pid, request.tid);
  return !status || status->state != 'R';
}

/// A request from another CPU takes microseconds to arrive, and the thread stops at any system call
/// that it makes meanwhile. A timer that wakes this thread on the other's own CPU has no such bias,
/// and that thread then stops where it was preempted.
int seize_from_cpu(TracedThread& thread, const StopRequest& request) {
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof allowed, &allowed);
  if (move_to_cpu(request.from_cpu)) std::this_thread::sleep_for(std::chrono::microseconds(150));
  const int error = is_outdated(request) ? EAGAIN : thread.seize();
  sched_setaffinity(0, sizeof allowed, &allowed);
  return error;
}

/// Restarts a call that the stop has made fail with EINTR, or says how to finish a short one.
Completion repair_call(TracedThread& thread, const std::optional<ReturningCall>& returning) {
  if (!returning) return {};
  if (returning->result != -EINTR) {
    Completion completion = completion_of(thread.tid(), *returning);
    return completion && !is_returning_from_handler(thread) ? completion : Completion{};
  }
  // A `close` that fails has released its descriptor all the same.
  if (returning->call.number != SYS_close && !is_returning_from_handler(thread))
    restart_call(thread, returning->call);
  return {};
}

class Channel {
 public:
  explicit Channel(int socket) : socket_(socket) {}

  std::optional<StopRequest> next_request() const {
    StopRequest request;
    // A single byte releases a held thread. It is skipped here, since that hold has timed out.
    for (ssize_t size = 1; size != sizeof request;) {
      size = TEMP_FAILURE_RETRY(recv(socket_, &request, sizeof request, 0));
      if (size <= 0) return std::nullopt;
    }
    return request;
  }

  /// Returns false if the thread has ended while it was traced.
  bool serve(const StopRequest& request) {
    TracedThread thread(request.tid);
    const bool is_remote = request.from_cpu < 0;
    if (const int error = !is_remote             ? seize_from_cpu(thread, request)
                          : is_outdated(request) ? EAGAIN
                                                 : thread.seize()) {
      send_reply({.error = error, .is_forbidden = tracee::access_error(request.tid).has_value()});
      return true;
    }
    if (!thread.wait_for_first_stop(request.is_on_cpu && is_remote)) return false;
    StopReply reply;
    std::string stack;
    if (thread.is_in_exec()) {
      reply.lost_privileges = lacks_privileges(thread.tid()) && !repeat_exec(thread);
    } else if (thread.registers()) {
      const std::optional<ReturningCall> returning = returning_call(thread);
      reply = {.has_registers = true,
               .was_in_kernel = returning || is_returning_from_fault(*thread.registers()),
               .stopped = {.start = monotonic_now()},
               .registers = *thread.registers()};
      stack = tracee::read_memory(thread.tid(), stack_pointer(reply.registers),
                                  std::min(request.stack_bytes, kMaxStackBytes));
      const Completion completion = repair_call(thread, returning);
      if (request.hold || completion) {
        reply.is_still_traced = true;
        send_reply(std::exchange(reply, {}), std::exchange(stack, {}));
      }
      if (request.hold) wait_for_sampler();
      if (completion) completion(thread);
    }
    const bool is_released = thread.release();
    send_reply(reply, stack);
    return is_released;
  }

 private:
  /// A channel has at most two replies in flight, which its buffer holds, so this never waits.
  void send_reply(StopReply reply, std::string_view stack = {}) const {
    reply.stopped.end = monotonic_now();
    std::array<iovec, 2> parts = {
        {{&reply, sizeof reply}, {const_cast<char*>(stack.data()), stack.size()}}};
    const msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
    sendmsg(socket_, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
  }

  /// Waits until the sampler has read the thread, has died or is suspended, for a second at most.
  void wait_for_sampler() const {
    constexpr int kCheckEveryMs = 5;
    const Timestamp end = monotonic_now() + std::chrono::seconds(1);
    pollfd released{socket_, POLLIN};
    while (poll(&released, 1, kCheckEveryMs) <= 0 && monotonic_now() < end) {
      const std::optional<procfs::Status> sampler = procfs::status(getppid(), getppid());
      if (!sampler || sampler->state == 'T' || sampler->state == 't') return;
    }
  }

  int socket_;
};

}  // namespace

void serve_channel(const Descriptor& channel) {
  wake_promptly();
  Channel server(channel.get());
  while (const std::optional<StopRequest> request = server.next_request()) {
    if (!server.serve(*request)) return;
  }
}

}  // namespace stackwire::native::tracer
