#include "server/capture/tracer/tracer.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>
#include <filesystem>
#include <thread>

#include "server/capture/tracer/channel.h"
#include "server/capture/tracer/messages.h"
#include "server/capture/tracer/traced_thread.h"
#include "server/capture/tracer/tracer_process.h"

namespace stackwire::native::tracer {
namespace {

/// Interrupts the wait of a channel's thread.
constexpr int kWakeSignal = SIGUSR2;
/// SIGTERM announces a SIGKILL, so calls that take longer than this are ended with a true count.
constexpr Duration kTimeToFinishCalls = std::chrono::seconds(1);

sigset_t set_of(std::initializer_list<int> signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) sigaddset(&set, signal);
  return set;
}

/// The tracer may outlive stackwire, and must not keep its pipes open or its folder busy.
void drop_inherited_files() {
  const int nothing = open("/dev/null", O_WRONLY);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(nothing, stream);
  closefrom(STDERR_FILENO + 1);
  std::error_code ignored;
  std::filesystem::current_path("/", ignored);
}

class Tracer {
 public:
  explicit Tracer(int command) : command_(command) {}

  /// Returns when stackwire has gone and every traced thread has been released.
  void run() {
    constexpr int kWakeEveryMs = 20;
    // The command may have exited before this process was ready for the signal.
    reap_children();
    while (control_ || channels_ > 0) {
      std::array<pollfd, 3> watched = {
          {{control_.get(), POLLIN}, {signals_.get(), POLLIN}, {channel_ended_.get(), POLLIN}}};
      poll(watched.data(), watched.size(), abandon_at_ ? kWakeEveryMs : -1);
      if (watched[0].revents != 0) accept_channel();
      if (watched[1].revents != 0) take_signal();
      if (eventfd_t ended = 0; eventfd_read(channel_ended_.get(), &ended) == 0) channels_ -= ended;
      if (abandon_at_ && monotonic_now() >= *abandon_at_) {
        abandon_calls();
        for (const int tid : procfs::threads(getpid())) tgkill(getpid(), tid, kWakeSignal);
      }
    }
    if (command_ != 0) waitpid(command_, nullptr, WNOHANG);
  }

 private:
  void accept_channel() {
    char byte = 0;
    iovec data{&byte, 1};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> rights{};
    msghdr message{.msg_iov = &data,
                   .msg_iovlen = 1,
                   .msg_control = rights.data(),
                   .msg_controllen = rights.size()};
    if (recvmsg(control_.get(), &message, 0) <= 0) {
      // The socket itself stays open, because stackwire learns of this process's exit from it.
      closing_control_ = std::move(control_);
      return;
    }
    const cmsghdr* header = CMSG_FIRSTHDR(&message);
    if (header == nullptr) return;
    int number = -1;
    std::memcpy(&number, CMSG_DATA(header), sizeof number);
    try {
      std::thread([channel = Descriptor(number), ended = channel_ended_.get()] {
        const sigset_t wake = set_of({kWakeSignal});
        pthread_sigmask(SIG_UNBLOCK, &wake, nullptr);
        serve_channel(channel);
        eventfd_write(ended, 1);
      }).detach();
      ++channels_;
    } catch (const std::system_error&) {
      return;  // The channel has been closed, so the sampler goes on with those that it has.
    }
  }

  void take_signal() {
    signalfd_siginfo signal{};
    if (read(signals_.get(), &signal, sizeof signal) != sizeof signal) return;
    if (signal.ssi_signo == SIGCHLD) reap_children();
    if (signal.ssi_signo == SIGTERM && !abandon_at_)
      abandon_at_ = monotonic_now() + kTimeToFinishCalls;
  }

  /// How a child has exited, if it has. It stays a zombie.
  static std::optional<CommandExit> exit_status(int pid) {
    siginfo_t event{};
    rusage usage{};
    // The C library's waitid lacks the last argument.
    syscall(SYS_waitid, P_PID, pid, &event, WEXITED | WNOHANG | WNOWAIT, &usage);
    if (event.si_pid == 0 || event.si_code == CLD_TRAPPED) return std::nullopt;
    return CommandExit{event.si_code == CLD_EXITED ? event.si_status : 128 + event.si_status,
                       std::int64_t{usage.ru_maxrss} << 10};
  }

  /// Reaps the adopted processes that have exited, as init would, and reports the command's exit.
  /// The command stays a zombie, so that no other process can take its pid while stackwire uses it.
  void reap_children() {
    if (command_ == 0) return;
    siginfo_t next{};
    while (waitid(P_ALL, 0, &next, WEXITED | WNOHANG | WNOWAIT) == 0 && next.si_pid != 0 &&
           next.si_pid != command_ && next.si_code != CLD_TRAPPED) {
      waitpid(std::exchange(next.si_pid, 0), nullptr, WNOHANG);
    }
    if (const auto status = has_reported_ ? std::nullopt : exit_status(command_)) {
      send(control_.get(), &*status, sizeof *status, MSG_NOSIGNAL);
      has_reported_ = true;
    }
    // The kernel names the same child until it is dealt with, and so may hide others behind it.
    if (next.si_pid == 0) return;
    for (const int pid : procfs::children(getpid())) {
      if (pid != command_ && exit_status(pid)) waitpid(pid, nullptr, WNOHANG);
    }
  }

  int command_;
  bool has_reported_ = false;
  Descriptor control_{STDIN_FILENO};
  Descriptor closing_control_;
  sigset_t taken_ = set_of({SIGCHLD, SIGTERM});
  Descriptor signals_{signalfd(-1, &taken_, 0)};
  Descriptor channel_ended_{eventfd(0, EFD_NONBLOCK)};
  std::uint64_t channels_ = 0;
  std::optional<Timestamp> abandon_at_;
};

}  // namespace

int run(int command) {
  prctl(PR_SET_NAME, TracerProcess::kName);
  drop_inherited_files();
  procfs::use_own_pid_namespace();
  // Each thread waits for its own stops, so SIGCHLD is only for exits.
  struct sigaction action{};
  action.sa_handler = SIG_DFL;
  action.sa_flags = SA_NOCLDSTOP;
  sigaction(SIGCHLD, &action, nullptr);
  action.sa_handler = [](int) {};
  action.sa_flags = 0;
  sigaction(kWakeSignal, &action, nullptr);
  Tracer(command).run();
  return 0;
}

}  // namespace stackwire::native::tracer
