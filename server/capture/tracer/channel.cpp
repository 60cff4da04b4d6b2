#include "server/capture/tracer/channel.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "server/capture/tracer/messages.h"
#include "server/capture/tracer/privileges.h"
#include "server/capture/tracer/short_calls.h"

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

/// Restarts a call that the stop has made fail with EINTR, or says how to finish a short one.
Completion repair_call(TracedThread& thread) {
  const std::optional<ReturningCall> returning = returning_call(thread);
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
    // A single byte is the release of a hold that has run out meanwhile.
    for (ssize_t size = 1; size != sizeof request;) {
      size = TEMP_FAILURE_RETRY(recv(socket_, &request, sizeof request, 0));
      if (size <= 0) return std::nullopt;
    }
    return request;
  }

  /// Returns false if the thread has ended while it was traced.
  bool serve(const StopRequest& request) {
    TracedThread thread(request.tid);
    if (const int error = is_outdated(request) ? EAGAIN : thread.seize()) {
      send_reply({.error = error, .is_forbidden = tracee::access_error(request.tid).has_value()});
      return true;
    }
    if (!thread.wait_for_first_stop(request.is_on_cpu)) return false;
    StopReply reply;
    std::string stack;
    if (thread.is_in_exec()) {
      reply.lost_privileges = lacks_privileges(thread.tid()) && !repeat_exec(thread);
    } else if (thread.registers()) {
      reply = {.has_registers = true, .registers = *thread.registers()};
      stack = tracee::read_memory(thread.tid(), stack_pointer(reply.registers),
                                  std::min(request.stack_bytes, kMaxStackBytes));
      const Completion completion = repair_call(thread);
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

}  // namespace stackwire::native::tracer
