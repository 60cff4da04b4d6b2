// Makes the blocking calls of signal(7) and ptrace(2), each in a process of its own that keeps
// getting a signal which it ignores. Prints "NAME RESULT ERRNO MILLISECONDS" for each.
// blocking_calls [NAME...]
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/futex.h>
#include <linux/io_uring.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/sem.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <functional>
#include <numeric>
#include <string_view>
#include <thread>
#include <vector>

using namespace std::chrono_literals;
using std::chrono::steady_clock;

constexpr int kWaitMs = 300;
constexpr timespec kWait{0, kWaitMs * 1'000'000L};
constexpr std::size_t kLarge = 8 << 20;

/// Uses the CPU, so that a sampler takes an interest in the thread.
[[gnu::noipa]] void work_for(std::chrono::microseconds length) {
  for (const auto end = steady_clock::now() + length; steady_clock::now() < end;) {
  }
}

using Ends = std::array<int, 2>;

Ends pipe_ends() {
  Ends ends{};
  if (pipe(ends.data()) != 0) std::abort();
  return ends;
}

Ends socket_ends() {
  Ends ends{};
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data());
  return ends;
}

int with_timeout(int socket, int option) {
  const timeval timeout{0, kWaitMs * 1000L};
  setsockopt(socket, SOL_SOCKET, option, &timeout, sizeof timeout);
  return socket;
}

int listener() {
  const int server = socket(AF_INET, SOCK_STREAM, 0);
  const sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  if (bind(server, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) std::abort();
  listen(server, 1);
  return server;
}

Ends tcp_ends() {
  const int server = listener();
  sockaddr address{};
  socklen_t size = sizeof address;
  getsockname(server, &address, &size);
  const int client = socket(AF_INET, SOCK_STREAM, 0);
  if (connect(client, &address, size) != 0) std::abort();
  return {accept(server, nullptr, nullptr), client};
}

/// No two of its words are the same, so a byte that is lost or sent twice shows.
const std::vector<char>& message() {
  static const std::vector<char> bytes = [] {
    std::vector<std::uint32_t> words(kLarge / 4);
    std::iota(words.begin(), words.end(), 0);
    const auto* start = reinterpret_cast<const char*>(words.data());
    return std::vector<char>(start, start + kLarge);
  }();
  return bytes;
}

std::array<iovec, 3> in_three_parts(const std::vector<char>& bytes) {
  char* start = const_cast<char*>(bytes.data());
  return {
      {{start, 1001}, {start + 1001, kLarge / 2}, {start + 1001 + kLarge / 2, kLarge / 2 - 1001}}};
}

/// Repeats a call, with some work before each, and gives the first result that is not `expected`.
long repeat(int times, long expected, const std::function<long()>& call) {
  for (int i = 0; i < times; ++i) {
    work_for(700us);
    if (const long result = call(); result != expected) return result;
  }
  return expected;
}

/// Sends the message several times to a thread that checks each byte, and pauses after each read.
long send_large(Ends ends, const std::function<long(int)>& send,
                std::chrono::microseconds pause = 0us) {
  const std::jthread reader([&] {
    std::vector<char> part(64 << 10);
    for (std::size_t at = 0;; std::this_thread::sleep_for(pause)) {
      const long size = read(ends[0], part.data(), std::min(part.size(), kLarge - at));
      if (size <= 0) return;
      if (std::memcmp(part.data(), message().data() + at, size) != 0) std::abort();
      at = (at + size) % kLarge;
    }
  });
  const long result = repeat(pause > 0us ? 2 : 12, kLarge, [&] { return send(ends[1]); });
  close(ends[1]);
  return result;
}

long write_message(int file) { return write(file, message().data(), kLarge); }

long receive_large(Ends ends, const std::function<long(int, std::vector<char>&)>& receive) {
  std::thread([ends] {
    while (write_message(ends[1]) > 0) {
    }
  }).detach();
  std::vector<char> room(kLarge);
  return repeat(12, kLarge, [&] {
    const long result = receive(ends[0], room);
    return result != kLarge || room == message() ? result : -2;
  });
}

/// Reads from the first end, to which a byte comes after the wait.
long read_late_byte(Ends ends) {
  const std::jthread writer([&] {
    nanosleep(&kWait, nullptr);
    if (write(ends[1], "x", 1) != 1) std::abort();
  });
  char byte = 0;
  return read(ends[0], &byte, 1);
}

long wait_for_epoll(int milliseconds) {
  static const int poller = epoll_create1(0);
  epoll_event event{};
  return epoll_wait(poller, &event, 1, milliseconds);
}

long wait_for_signal(timespec timeout) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGUSR2);
  return sigtimedwait(&signals, nullptr, &timeout);
}

/// Sends the message as several of `sendmmsg`'s, and returns the sum of their lengths.
long send_as_messages(int file) {
  std::array<iovec, 3> parts = in_three_parts(message());
  std::array<mmsghdr, 3> headers{};
  for (std::size_t i = 0; i < parts.size(); ++i)
    headers[i].msg_hdr = {.msg_iov = &parts[i], .msg_iovlen = 1};
  if (sendmmsg(file, headers.data(), headers.size(), 0) != 3) return -2;
  return headers[0].msg_len + headers[1].msg_len + headers[2].msg_len;
}

/// Moves the message through a pipe that is filled before each `splice`, which must empty it.
long splice_message(int file) {
  constexpr long kPipeBytes = 1 << 20;
  static const Ends ends = pipe_ends();
  fcntl(ends[1], F_SETPIPE_SZ, kPipeBytes);
  for (std::size_t at = 0; at < kLarge; at += kPipeBytes) {
    if (write(ends[1], message().data() + at, kPipeBytes) != kPipeBytes) return -2;
    const long moved = splice(ends[0], nullptr, file, nullptr, kLarge, 0);
    if (moved != kPipeBytes) return moved;
  }
  return kLarge;
}

/// Receives batches of numbered datagrams, each with one `recvmmsg`.
long receive_batches() {
  constexpr int kBatch = 256;
  Ends ends{};
  socketpair(AF_UNIX, SOCK_DGRAM, 0, ends.data());
  std::thread([ends] {
    for (int number = 0; send(ends[1], &number, sizeof number, 0) > 0;) ++number;
  }).detach();
  int expected = 0;
  return repeat(150, kBatch, [&]() -> long {
    std::array<int, kBatch> numbers{};
    std::array<iovec, kBatch> parts{};
    std::array<mmsghdr, kBatch> headers{};
    for (int i = 0; i < kBatch; ++i) {
      parts[i] = {&numbers[i], sizeof(int)};
      headers[i].msg_hdr = {.msg_iov = &parts[i], .msg_iovlen = 1};
    }
    const int count = recvmmsg(ends[0], headers.data(), kBatch, 0, nullptr);
    const auto is_next = [&](int number) { return number == expected++; };
    return count != kBatch || std::ranges::all_of(numbers, is_next) ? count : -2;
  });
}

/// A descriptor that becomes readable after a moment.
int soon_readable() {
  static const int timer = timerfd_create(CLOCK_MONOTONIC, 0);
  const itimerspec once{.it_value = {0, 2'000'000}};
  timerfd_settime(timer, 0, &once, nullptr);
  return timer;
}

/// Waits for many events that are there, and for one that comes later.
long collect_events() {
  constexpr long kEvents = 2000;
  aio_context_t context = 0;
  syscall(SYS_io_setup, kEvents, &context);
  const Ends writable = pipe_ends();
  std::vector<io_event> events(kEvents);
  return repeat(60, kEvents, [&] {
    iocb ready{
        .aio_lio_opcode = IOCB_CMD_POLL, .aio_fildes = __u32(writable[1]), .aio_buf = POLLOUT};
    std::vector<iocb*> requests(kEvents - 1, &ready);
    syscall(SYS_io_submit, context, requests.size(), requests.data());
    iocb late{
        .aio_lio_opcode = IOCB_CMD_POLL, .aio_fildes = __u32(soon_readable()), .aio_buf = POLLIN};
    requests = {&late};
    syscall(SYS_io_submit, context, 1, requests.data());
    return syscall(SYS_io_getevents, context, kEvents, kEvents, events.data(), nullptr);
  });
}

/// Submits a read that takes CPU time and a poll that completes later, and waits for both in the
/// same call. Returns how many have completed by then.
long submit_and_wait() {
  io_uring_params layout{};
  const int ring = static_cast<int>(syscall(SYS_io_uring_setup, 2, &layout));
  if (ring < 0) return -1;
  const auto map = [ring](off_t part) {
    return mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, part);
  };
  auto* queues = static_cast<char*>(map(IORING_OFF_SQ_RING));
  auto* requests = static_cast<io_uring_sqe*>(map(IORING_OFF_SQES));
  const auto word = [queues](std::size_t offset) {
    return std::atomic_ref(*reinterpret_cast<unsigned*>(queues + offset));
  };
  word(layout.sq_off.array + sizeof(unsigned)) = 1;
  std::vector<char> room(1 << 20);
  const int zero = open("/dev/zero", O_RDONLY);
  return repeat(100, 2, [&]() -> long {
    requests[0] = {.opcode = IORING_OP_READ, .fd = zero};
    requests[0].addr = reinterpret_cast<std::uint64_t>(room.data());
    requests[0].len = room.size();
    requests[1] = {.opcode = IORING_OP_POLL_ADD, .fd = soon_readable()};
    requests[1].poll32_events = POLLIN;
    word(layout.sq_off.tail) += 2;
    if (syscall(SYS_io_uring_enter, ring, 2, 2, IORING_ENTER_GETEVENTS, nullptr, 0) != 2) return -2;
    const unsigned tail = word(layout.cq_off.tail);
    return tail - word(layout.cq_off.head).exchange(tail);
  });
}

/// Waits for a timer's signal again and again. Each wait must end with EINTR after one handler.
long wait_for_handlers(bool on_own_stack) {
  static std::atomic<int> handled = 0;
  std::vector<char> room(256 << 10);
  const stack_t stack{.ss_sp = room.data(), .ss_size = room.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_handler = [](int) { ++handled; };
  action.sa_flags = on_own_stack ? SA_ONSTACK : 0;
  sigaction(SIGALRM, &action, nullptr);
  sigset_t alarm;
  sigset_t usual;
  sigemptyset(&alarm);
  sigaddset(&alarm, SIGALRM);
  sigprocmask(SIG_BLOCK, &alarm, &usual);
  const int poller = epoll_create1(0);
  return repeat(10, 0, [&]() -> long {
    for (int i = 0; i < 1000; ++i) {
      raise(SIGALRM);
      epoll_event event{};
      if (epoll_pwait(poller, &event, 1, kWaitMs, &usual) != -1 || errno != EINTR) return -2;
      if (handled.exchange(0) != 1) return -3;
    }
    return 0;
  });
}

struct Call {
  std::string_view name;
  long (*make)();
};

/// Each of these takes `kWaitMs`. They run side by side.
const auto kWaits = std::to_array<Call>({
    {"timed-nanosleep", []() -> long { return nanosleep(&kWait, nullptr); }},
    {"timed-poll", []() -> long { return poll(nullptr, 0, kWaitMs); }},
    {"timed-ppoll", []() -> long { return ppoll(nullptr, 0, &kWait, nullptr); }},
    {"timed-pselect",
     []() -> long { return pselect(0, nullptr, nullptr, nullptr, &kWait, nullptr); }},
    {"timed-epoll_wait", [] { return wait_for_epoll(kWaitMs); }},
    {"timed-epoll_pwait",
     []() -> long {
       sigset_t none;
       sigemptyset(&none);
       epoll_event event{};
       return epoll_pwait(epoll_create1(0), &event, 1, kWaitMs, &none);
     }},
    {"timed-futex",
     [] {
       int word = 0;
       return syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &kWait);
     }},
    {"timed-sigtimedwait", [] { return wait_for_signal(kWait); }},
    {"timed-semtimedop",
     []() -> long {
       const int semaphore = semget(IPC_PRIVATE, 1, 0600);
       sembuf take{0, -1, 0};
       const int result = semtimedop(semaphore, &take, 1, &kWait);
       semctl(semaphore, 0, IPC_RMID);
       return result;
     }},
    {"timed-io_getevents",
     [] {
       aio_context_t context = 0;
       syscall(SYS_io_setup, 1, &context);
       io_event event{};
       return syscall(SYS_io_getevents, context, 1, 1, &event, &kWait);
     }},
    {"timed-read-pipe", [] { return read_late_byte(pipe_ends()); }},
    {"timed-read-socket", [] { return read_late_byte(socket_ends()); }},
    {"timed-recv-timeout",
     [] {
       char byte = 0;
       return recv(with_timeout(tcp_ends()[0], SO_RCVTIMEO), &byte, 1, 0);
     }},
    {"timed-accept-timeout",
     []() -> long { return accept(with_timeout(listener(), SO_RCVTIMEO), nullptr, nullptr); }},
    {"timed-send-timeout",
     [] {
       const int full = with_timeout(socket_ends()[0], SO_SNDTIMEO);
       while (send(full, "x", 1, MSG_DONTWAIT) > 0) {
       }
       return send(full, "x", 1, 0);
     }},
    {"timed-waitpid",
     []() -> long {
       const int child = fork();
       if (child == 0) _exit(nanosleep(&kWait, nullptr));
       return waitpid(child, nullptr, 0) - child;
     }},
});

/// These are on a CPU as they enter and leave their calls, or all through them, which is when a
/// sampler stops a thread. They run one after another, and their times tell nothing.
const auto kRaces = std::to_array<Call>({
    {"many-epoll_wait", [] { return repeat(150, 0, [] { return wait_for_epoll(1); }); }},
    {"many-sigtimedwait",
     [] { return repeat(200, EAGAIN, [] { return wait_for_signal({0, 1000}) < 0 ? errno : 0; }); }},
    {"write-slow-pipe", [] { return send_large(pipe_ends(), write_message, 500us); }},
    {"write-pipe", [] { return send_large(pipe_ends(), write_message); }},
    {"write-socket", [] { return send_large(socket_ends(), write_message); }},
    {"writev-pipe",
     [] {
       return send_large(
           pipe_ends(), [](int file) { return writev(file, in_three_parts(message()).data(), 3); });
     }},
    {"pwritev2-pipe",
     [] {
       return send_large(pipe_ends(), [](int file) {
         return pwritev2(file, in_three_parts(message()).data(), 3, -1, 0);
       });
     }},
    {"sendmmsg-tcp", [] { return send_large(tcp_ends(), send_as_messages); }},
    {"splice-socket", [] { return send_large(socket_ends(), splice_message); }},
    {"recvmmsg", receive_batches},
    {"io_getevents", collect_events},
    {"io_uring_enter", submit_and_wait},
    {"handled-signal", [] { return wait_for_handlers(false); }},
    {"handled-signal-own-stack", [] { return wait_for_handlers(true); }},
    {"send-tcp",
     [] {
       return send_large(tcp_ends(),
                         [](int file) { return send(file, message().data(), kLarge, 0); });
     }},
    {"sendmsg-tcp",
     [] {
       return send_large(tcp_ends(), [](int file) {
         std::array<iovec, 3> parts = in_three_parts(message());
         const msghdr header{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
         return sendmsg(file, &header, 0);
       });
     }},
    {"sendfile-tcp",
     [] {
       const int source = memfd_create("message", 0);
       write_message(source);
       return send_large(tcp_ends(), [source](int file) {
         off_t from = 0;
         return sendfile(file, source, &from, kLarge);
       });
     }},
    {"recv-all",
     [] {
       return receive_large(tcp_ends(), [](int file, std::vector<char>& room) {
         return recv(file, room.data(), kLarge, MSG_WAITALL);
       });
     }},
    {"recvmsg-all",
     [] {
       return receive_large(tcp_ends(), [](int file, std::vector<char>& room) {
         std::array<iovec, 3> parts = in_three_parts(room);
         msghdr header{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
         return recvmsg(file, &header, MSG_WAITALL);
       });
     }},
    {"read-zero",
     [] {
       std::vector<char> room(kLarge);
       const int zero = open("/dev/zero", O_RDONLY);
       return repeat(30, kLarge, [&] { return read(zero, room.data(), kLarge); });
     }},
    {"preadv-random",
     [] {
       std::vector<char> room(kLarge);
       const int random = open("/dev/urandom", O_RDONLY);
       return repeat(3, kLarge, [&] { return preadv(random, in_three_parts(room).data(), 3, 0); });
     }},
    {"getrandom",
     [] {
       std::vector<char> room(kLarge);
       return repeat(3, kLarge, [&] { return getrandom(room.data(), kLarge, 0); });
     }},
});

void start(const Call& call) {
  if (fork() != 0) return;
  // SIGWINCH is ignored by default. It comes 20 times, so a call that it prolongs still ends.
  const int program = getpid();
  const int sender = fork();
  if (sender == 0) {
    // The sender stays until it is killed. Its SIGCHLD would go to the whole process, and could end
    // the call of another thread, which is an exception that docs/internals/ptrace.md describes.
    for (int i = 0; getppid() == program; ++i) {
      std::this_thread::sleep_for(25ms);
      if (i < 20) syscall(SYS_tgkill, program, program, SIGWINCH);
    }
    _exit(0);
  }
  work_for(5ms);
  const auto before = steady_clock::now();
  const long result = call.make();
  const char* error = result == -1 ? strerrorname_np(errno) : "-";
  dprintf(STDOUT_FILENO, "%s %ld %s %ld\n", call.name.data(), result, error,
          (steady_clock::now() - before) / 1ms);
  kill(sender, SIGKILL);
  waitpid(sender, nullptr, 0);
  _exit(0);
}

void wait_for_all() {
  while (wait(nullptr) > 0) {
  }
}

int main(int argc, char** argv) {
  const std::vector<std::string_view> names(argv + 1, argv + argc);
  const auto is_wanted = [&](const Call& call) {
    return names.empty() || std::ranges::count(names, call.name) > 0;
  };
  message();
  for (const Call& call : kWaits) {
    if (is_wanted(call)) start(call);
  }
  for (const Call& call : kRaces) {
    wait_for_all();
    if (is_wanted(call)) start(call);
  }
  wait_for_all();
}
