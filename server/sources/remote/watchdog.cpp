#include "server/sources/remote/watchdog.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <iostream>

#include "server/system/procfs.h"

namespace stackwire::remote {
namespace {

constexpr int kSharedConnection = 3;
constexpr int kCheckEveryMs = 100;
/// A shorter suspension only delays the runtime's exit, and costs no samples.
constexpr int kChecksPerSuspension = 10;
constexpr int kTimeToCleanUpMs = 1000;

/// Whether the socket to the other process has closed. Nothing is sent after the configuration, so
/// it becomes readable only when one side has exited.
bool peer_has_closed(int socket, int timeout_ms) {
  pollfd watched{.fd = socket, .events = POLLIN};
  return poll(&watched, 1, timeout_ms) > 0;
}

/// The watchdog gets the socket `control` as its standard input. It inherits no other descriptor,
/// because that would keep a pipe or a port open. The signals that stackwire has blocked stay
/// blocked.
int spawn_watchdog(int control, int connection) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, control, STDIN_FILENO);
  if (connection >= 0) posix_spawn_file_actions_adddup2(&files, connection, kSharedConnection);
  for (const int output : {STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_addopen(&files, output, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_addclosefrom_np(&files, kSharedConnection + (connection >= 0 ? 1 : 0));
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  std::string name(kWatchdogName);
  const std::array<char*, 2> arguments = {name.data(), nullptr};
  pid_t pid = 0;
  const int error =
      posix_spawn(&pid, "/proc/self/exe", &files, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) throw system_failure("cannot start a watchdog process", error);
  return pid;
}

}  // namespace

Watchdog::Watchdog(const Address& address, nlohmann::json config, int connection) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw system_failure("cannot start a watchdog process");
  control_ = Descriptor(ends[0]);
  const Descriptor far_end(ends[1]);
  // The address may hold a token, so it is not put on a command line.
  config.update({{"watched", getpid()},
                 {"host", address.host},
                 {"port", address.port},
                 {"path", address.path},
                 {"tls", address.has_tls}});
  const std::string text = config.dump() + '\n';
  if (send(control_.get(), text.data(), text.size(), MSG_DONTWAIT) != std::ssize(text))
    throw Error("cannot start a watchdog process: its configuration is too long");
  pid_ = spawn_watchdog(far_end.get(), connection);
}

Watchdog::~Watchdog() {
  kill(pid_, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
}

void Watchdog::let_it_clean_up() const {
  shutdown(control_.get(), SHUT_WR);
  peer_has_closed(control_.get(), kTimeToCleanUpMs);
}

WatchedProcess::WatchedProcess() {
  prctl(PR_SET_NAME, kWatchdogName.data());
  std::string line;
  std::getline(std::cin, line);
  config_ = nlohmann::json::parse(line);
}

Address WatchedProcess::runtime_address() const {
  return {config_.at("host"), config_.at("port"), config_.at("path"), config_.at("tls")};
}

bool WatchedProcess::stays_suspended() const {
  if (peer_has_closed(STDIN_FILENO, kCheckEveryMs)) return false;
  const int pid = config_.at("watched");
  const std::optional<procfs::Status> status = procfs::status(pid, pid);
  return status && (status->state == 'T' || status->state == 't');
}

bool WatchedProcess::wait_for_suspension() const {
  for (int checks = 0; checks < kChecksPerSuspension; checks = stays_suspended() ? checks + 1 : 0) {
    if (peer_has_closed(STDIN_FILENO, 0)) return false;
  }
  return true;
}

void WatchedProcess::hang_up() { shutdown(kSharedConnection, SHUT_RDWR); }

}  // namespace stackwire::remote
