#include "server/capture/tracer/tracer_process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <charconv>
#include <csignal>
#include <cstring>
#include <thread>
#include <vector>

#include "profile/base/mutex.h"
#include "server/capture/tracer/messages.h"
#include "server/system/procfs.h"

namespace stackwire {
namespace {

Mutex parents_mutex;
/// The tracers that have a command.
std::vector<std::weak_ptr<TracerProcess>> parents STACKWIRE_GUARDED_BY(parents_mutex);

std::array<Descriptor, 2> message_socket_pair() {
  std::array<int, 2> ends = {-1, -1};
  socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data());
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

/// Runs after a fork. It sends the command's pid, or a negated errno if that cannot be forked.
[[noreturn]] void become_tracer(int control, const std::function<void()>& command) {
  int command_pid = 0;
  if (command) {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    command_pid = fork();
    if (command_pid < 0) command_pid = -errno;
    if (command_pid == 0) {
      close(control);
      command();
    }
  }
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  setsid();
  send(control, &command_pid, sizeof command_pid, MSG_NOSIGNAL);
  std::array<char, 16> argument{};
  std::to_chars(argument.data(), &argument.back(), command_pid);
  if (command_pid >= 0 && dup2(control, STDIN_FILENO) == STDIN_FILENO &&
      fcntl(STDIN_FILENO, F_SETFD, 0) == 0) {
    execl("/proc/self/exe", TracerProcess::kName, argument.data(), nullptr);
  }
  _exit(1);
}

}  // namespace

std::shared_ptr<TracerProcess> TracerProcess::parent_of(int pid) {
  const MutexLock lock(parents_mutex);
  for (const std::weak_ptr<TracerProcess>& parent : parents) {
    if (auto tracer = parent.lock(); tracer && tracer->command_pid() == pid) return tracer;
  }
  return nullptr;
}

std::shared_ptr<TracerProcess> TracerProcess::for_process(int pid) {
  std::shared_ptr<TracerProcess> parent = parent_of(pid);
  return parent ? parent : std::shared_ptr<TracerProcess>(new TracerProcess({}));
}

std::shared_ptr<TracerProcess> TracerProcess::with_command(const std::function<void()>& command) {
  std::shared_ptr<TracerProcess> tracer(new TracerProcess(command));
  const MutexLock lock(parents_mutex);
  std::erase_if(parents, [](const auto& parent) { return parent.expired(); });
  parents.push_back(tracer);
  return tracer;
}

TracerProcess::TracerProcess(const std::function<void()>& command) {
  constexpr std::string_view kFailure = "cannot start a process";
  std::array<Descriptor, 2> ends = message_socket_pair();
  if (!ends[0]) throw system_failure(kFailure);
  pid_ = fork();
  if (pid_ < 0) throw system_failure(kFailure);
  if (pid_ == 0) {
    ends[0] = {};
    become_tracer(ends[1].get(), command);
  }
  control_ = std::move(ends[0]);
  ends[1] = {};
  command_pid_ = -ESRCH;
  TEMP_FAILURE_RETRY(recv(control_.get(), &command_pid_, sizeof command_pid_, 0));
  if (command_pid_ < 0) {
    waitpid(pid_, nullptr, 0);
    throw system_failure(kFailure, -command_pid_);
  }
}

bool TracerProcess::exits_within(int milliseconds) const {
  // No event is asked for, because a hang-up is always reported.
  pollfd exit{control_.get(), 0};
  return TEMP_FAILURE_RETRY(poll(&exit, 1, milliseconds)) > 0;
}

TracerProcess::~TracerProcess() {
  constexpr int kPatienceMs = 1000;
  shutdown(control_.get(), SHUT_WR);
  // A parent outside the pid namespace means a container, which kills the tracer when this process
  // exits. It must have ended its calls by then.
  if (getppid() == 0) kill(pid_, SIGTERM);
  if (exits_within(getppid() == 0 ? 3 * kPatienceMs : kPatienceMs)) {
    TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
  } else {
    std::thread([pid = pid_] { TEMP_FAILURE_RETRY(waitpid(pid, nullptr, 0)); }).detach();
  }
}

std::optional<int> TracerProcess::command_status() const {
  native::tracer::CommandExit exit;
  const ssize_t size = recv(control_.get(), &exit, sizeof exit, MSG_PEEK | MSG_DONTWAIT);
  if (size == sizeof exit) return exit.status;
  // If the tracer has been killed, the command's status has gone to another process.
  const bool has_tracer = size < 0 && errno == EAGAIN;
  if (!has_tracer && !procfs::is_alive(command_pid_)) return EXIT_FAILURE;
  return std::nullopt;
}

std::optional<std::int64_t> TracerProcess::command_peak_bytes() const {
  native::tracer::CommandExit exit;
  const ssize_t size = recv(control_.get(), &exit, sizeof exit, MSG_PEEK | MSG_DONTWAIT);
  return size == sizeof exit ? std::optional(exit.peak_bytes) : std::nullopt;
}

Descriptor TracerProcess::open_channel() const {
  std::array<Descriptor, 2> ends = message_socket_pair();
  if (!ends[0]) return {};
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> rights{};
  const msghdr message{.msg_iov = &data,
                       .msg_iovlen = 1,
                       .msg_control = rights.data(),
                       .msg_controllen = rights.size()};
  cmsghdr* header = CMSG_FIRSTHDR(&message);
  *header = {.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  const int far_end = ends[1].get();
  std::memcpy(CMSG_DATA(header), &far_end, sizeof far_end);
  if (sendmsg(control_.get(), &message, MSG_NOSIGNAL | MSG_DONTWAIT) == 1)
    return std::move(ends[0]);
  if (errno == EPIPE || errno == ECONNRESET)
    throw Error("the process " + std::string(kName) + ", which stops threads, has been killed");
  return {};
}

}  // namespace stackwire
