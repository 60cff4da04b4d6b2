#include "server/capture/tracer/short_calls.h"

#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <algorithm>
#include <climits>

#include "profile/native/machine/byte_reader.h"
#include "server/capture/tracer/open_files.h"
#include "server/capture/tracer/transfer.h"

namespace stackwire::native::tracer {
namespace {

using tracee::SystemCall;
using Pieces = std::vector<Transfer::Piece>;

/// RWF_NOSIGNAL of Linux 6.18, which older headers lack.
constexpr std::uint64_t kWriteWithoutSignal = 0x100;

template <class Value>
std::optional<Value> read_value(int tid, std::uint64_t address) {
  return load<Value>(tracee::read_memory(tid, address, sizeof(Value)), 0);
}

/// Each buffer of a vector gets a call of its own, so that the program's vector is never written.
/// `plain` is that call, whose second and third arguments are filled in.
Pieces one_per_buffer(int tid, SystemCall plain, std::uint64_t vector, std::uint64_t count) {
  const std::string buffers =
      tracee::read_memory(tid, vector, std::min<std::uint64_t>(count, IOV_MAX) * sizeof(iovec));
  Pieces pieces;
  for (std::size_t at = 0; const auto buffer = load<iovec>(buffers, at); at += sizeof(iovec)) {
    plain.arguments[1] = reinterpret_cast<std::uint64_t>(buffer->iov_base);
    plain.arguments[2] = buffer->iov_len;
    pieces.push_back({plain, 2, 1});
  }
  return pieces;
}

/// The socket is connected by the time that a part has been sent, so the rest has no address.
SystemCall plain_send(std::uint64_t socket, std::uint64_t flags) {
  return {SYS_sendto, {socket, 0, 0, flags & ~std::uint64_t{MSG_FASTOPEN}}};
}

Pieces pieces_of_message(int tid, const SystemCall& plain, const msghdr& message) {
  return one_per_buffer(tid, plain, reinterpret_cast<std::uint64_t>(message.msg_iov),
                        message.msg_iovlen);
}

/// The whole of a call as pieces that can be resumed. There are none for any other call.
Pieces pieces_of(int tid, SystemCall call) {
  auto& arguments = call.arguments;
  const std::uint64_t file = arguments[0];
  switch (call.number) {
    case SYS_read:
    case SYS_pread64:
    case SYS_write:
    case SYS_pwrite64:
    case SYS_recvfrom: return {{call, 2, 1}};
    case SYS_sendto: {
      SystemCall rest = plain_send(file, arguments[3]);
      std::copy_n(arguments.begin(), 3, rest.arguments.begin());
      return {{rest, 2, 1}};
    }
    case SYS_getrandom: return {{call, 1, 0}};
    case SYS_sendfile: return {{call, 3}};
    case SYS_copy_file_range: return {{call, 4}};
    case SYS_splice:
      // The call ends when the pipe is empty, so the rest must not wait for more.
      arguments[5] |= SPLICE_F_NONBLOCK;
      return {{call, 4}};
    // Only files without a position are resumed, so these calls need no offset.
    case SYS_readv:
    case SYS_preadv:
    case SYS_preadv2: return one_per_buffer(tid, {SYS_read, {file}}, arguments[1], arguments[2]);
    case SYS_writev:
    case SYS_pwritev:
    case SYS_pwritev2: return one_per_buffer(tid, {SYS_write, {file}}, arguments[1], arguments[2]);
    case SYS_sendmsg: {
      const auto message = read_value<msghdr>(tid, arguments[1]);
      return message ? pieces_of_message(tid, plain_send(file, arguments[2]), *message) : Pieces{};
    }
    case SYS_recvmsg: {
      const auto message = read_value<msghdr>(tid, arguments[1]);
      // A read that has brought descriptors or credentials ends there by design.
      if (!message || message->msg_controllen != 0) return {};
      return pieces_of_message(tid, {SYS_recvfrom, {file, 0, 0, arguments[2]}}, *message);
    }
    case SYS_recvmmsg:
      arguments[2] = static_cast<unsigned>(arguments[2]);
      return {{call, 2, 1, sizeof(mmsghdr)}};
    case SYS_io_getevents:
    case SYS_io_pgetevents: return {{call, 1, 3, sizeof(io_event), 2}};
    default: return {};
  }
}

/// Whether the call, left alone, goes on until it has moved all that it was asked to.
bool transfers_all(int tid, const SystemCall& call) {
  const auto& arguments = call.arguments;
  const auto kind = [&](std::size_t index = 0) {
    return blocking_file_kind(tid, arguments[index]);
  };
  const auto writes_all = [&] {
    const FileKind file = kind();
    return file != FileKind::other && file != FileKind::regular;
  };
  const auto sends_all = [&](std::uint64_t flags) {
    return (flags & MSG_DONTWAIT) == 0 && is_socket(kind());
  };
  const auto receives_all = [&](std::uint64_t flags) {
    constexpr std::uint64_t kHarmless = MSG_NOSIGNAL | MSG_CMSG_CLOEXEC;
    return static_cast<int>(flags & ~kHarmless) == MSG_WAITALL && kind() == FileKind::stream_socket;
  };
  const auto takes_all = [](FileKind file) { return is_socket(file) || file == FileKind::regular; };
  switch (call.number) {
    case SYS_getrandom:
    case SYS_copy_file_range: return true;
    case SYS_read:
    case SYS_pread64:
    case SYS_readv:
    case SYS_preadv:
    case SYS_preadv2: return kind() == FileKind::endless_device;
    case SYS_write:
    case SYS_pwrite64:
    case SYS_writev:
    case SYS_pwritev: return writes_all();
    case SYS_pwritev2: return (arguments[5] & RWF_NOWAIT) == 0 && writes_all();
    case SYS_sendfile: return takes_all(kind());
    case SYS_splice: return file_kind(tid, arguments[0]) == FileKind::pipe && takes_all(kind(2));
    case SYS_sendto:
    case SYS_sendmmsg: return sends_all(arguments[3]);
    case SYS_sendmsg: return sends_all(arguments[2]);
    case SYS_recvfrom: return receives_all(arguments[3]);
    case SYS_recvmsg: return receives_all(arguments[2]);
    case SYS_recvmmsg: {
      // The kernel has written back what is left of the timeout, if there is one.
      const auto left = read_value<timespec>(tid, arguments[4]);
      return (arguments[3] & (MSG_DONTWAIT | MSG_WAITFORONE)) == 0 &&
             (!left || left->tv_sec != 0 || left->tv_nsec != 0) && is_socket(kind());
    }
    // With a timeout, nothing tells whether that or the stop has ended the call.
    case SYS_io_getevents:
    case SYS_io_pgetevents: return arguments[4] == 0;
    default: return false;
  }
}

/// A pipe raises SIGPIPE whenever its reader has gone, and a socket only if nothing was sent.
bool raises_sigpipe_halfway(int tid, const SystemCall& call) {
  if (call.number == SYS_pwritev2 && (call.arguments[5] & kWriteWithoutSignal) != 0) return false;
  return call.number != SYS_splice && file_kind(tid, call.arguments[0]) == FileKind::pipe;
}

/// What is left of the last message that a `sendmmsg` has counted. On a stream, a signal can end
/// the call in the middle of a message.
Transfer rest_of_last_message(int tid, const SystemCall& call, long sent) {
  const auto last = read_value<mmsghdr>(tid, call.arguments[1] + (sent - 1) * sizeof(mmsghdr));
  if (!last) return {{}, 0};
  return {pieces_of_message(tid, plain_send(call.arguments[0], call.arguments[3]), last->msg_hdr),
          last->msg_len};
}

long count_of_messages(const SystemCall& call) {
  return std::min<long>(static_cast<unsigned>(call.arguments[2]), IOV_MAX);
}

void finish_sendmmsg(TracedThread& thread, const SystemCall& call, long sent) {
  for (bool goes_on = true; goes_on;) {
    const std::uint64_t next = call.arguments[1] + sent * sizeof(mmsghdr);
    if (Transfer last = rest_of_last_message(thread.tid(), call, sent); !last.is_complete()) {
      last.finish(thread, false, next - sizeof(mmsghdr) + offsetof(mmsghdr, msg_len));
      if (!last.is_complete()) break;
    }
    if (sent == count_of_messages(call)) break;
    SystemCall rest = call;
    rest.arguments[1] = next;
    rest.arguments[2] = count_of_messages(call) - sent;
    const std::optional<long> result = thread.call(rest, Count{sent});
    if (result > 0) sent += *result;
    goes_on = result && was_interrupted(thread, *result);
  }
}

Completion completion_of_sendmmsg(int tid, const SystemCall& call, long sent) {
  const bool is_complete =
      sent == count_of_messages(call) && rest_of_last_message(tid, call, sent).is_complete();
  if (is_complete || !transfers_all(tid, call)) return {};
  return [call, sent](TracedThread& thread) { finish_sendmmsg(thread, call, sent); };
}

/// `io_uring_enter` returns how many requests it submitted, even if its wait was interrupted. The
/// wait is for a number of completions in the ring, so it can simply be repeated.
Completion completion_of_ring_wait(int tid, SystemCall call, long submitted) {
  auto& [ring, to_submit, wanted, flags, extra, extra_size] = call.arguments;
  constexpr std::uint32_t kUnderstood =
      IORING_ENTER_GETEVENTS | IORING_ENTER_SQ_WAKEUP | IORING_ENTER_SQ_WAIT | IORING_ENTER_EXT_ARG;
  // The kernel does not wait if it has submitted fewer requests than it was asked to.
  if ((flags & IORING_ENTER_GETEVENTS) == 0 || static_cast<std::uint32_t>(wanted) == 0 ||
      static_cast<std::uint32_t>(flags & ~kUnderstood) != 0 ||
      submitted != static_cast<std::uint32_t>(to_submit)) {
    return {};
  }
  if ((flags & IORING_ENTER_EXT_ARG) != 0) {
    const auto options = read_value<io_uring_getevents_arg>(tid, extra);
    if (!options || options->ts != 0) return {};
  }
  to_submit = 0;
  const auto must_wait = [tid, call] {
    return lacks_completions(tid, call.arguments[0], call.arguments[2]);
  };
  if (!must_wait()) return {};
  return [call, must_wait](TracedThread& thread) {
    for (std::optional<long> result; (result = thread.call(call));) {
      const bool ended_early =
          *result == 0 ? thread.has_pending_signal() : was_interrupted(thread, *result);
      if (!ended_early || !must_wait()) break;
    }
  };
}

}  // namespace

bool can_end_short(const SystemCall& call) {
  switch (call.number) {
    case SYS_write:
    case SYS_sendto: return call.arguments[2] > PIPE_BUF;
    case SYS_recvfrom: return (call.arguments[3] & MSG_WAITALL) != 0;
    case SYS_recvmsg: return (call.arguments[2] & MSG_WAITALL) != 0;
    case SYS_writev:
    case SYS_pwritev2:
    case SYS_sendmsg:
    case SYS_sendmmsg:
    case SYS_recvmmsg:
    case SYS_sendfile: return true;
    default: return false;
  }
}

Completion completion_of(int tid, const ReturningCall& returning) {
  const SystemCall& call = returning.call;
  const long result = returning.result;
  if (call.number == SYS_io_uring_enter) return completion_of_ring_wait(tid, call, result);
  if (result <= 0) return {};
  if (call.number == SYS_sendmmsg) return completion_of_sendmmsg(tid, call, result);
  Transfer transfer(pieces_of(tid, call), result);
  if (transfer.is_complete() || !transfers_all(tid, call)) return {};
  return [transfer, raises_sigpipe = raises_sigpipe_halfway(tid, call)](
             TracedThread& thread) mutable { transfer.finish(thread, raises_sigpipe); };
}

}  // namespace stackwire::native::tracer
