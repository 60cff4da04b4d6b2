// HotSpot's side is src/hotspot/os/posix/attachListener_posix.cpp.
#include "server/sources/heap_agents/jvm_attach.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "profile/base/scanning.h"
#include "profile/base/text.h"
#include "server/system/procfs.h"
#include "server/system/unix_sockets.h"

namespace stackwire::remote {
namespace {

constexpr Duration kAttachTimeout = std::chrono::seconds(4);

/// The JVM's own /tmp, which may be a container's. The JVM's user can put anything there, so
/// symbolic links are never followed. The destructor removes the files that this object created.
class JvmFolder {
 public:
  explicit JvmFolder(int pid)
      : folder_(open(fmt::format("/proc/{}/root/tmp", pid).c_str(),
                     O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)) {
    if (!folder_) throw system_failure("cannot open its /tmp");
  }
  JvmFolder(const JvmFolder&) = delete;
  JvmFolder& operator=(const JvmFolder&) = delete;
  ~JvmFolder() {
    for (const std::string& name : made_) unlinkat(folder_.get(), name.c_str(), 0);
  }

  void write(const std::string& name, std::string_view bytes) {
    constexpr mode_t kReadOnly = 0444;
    // An earlier stackwire may have been killed before it could remove the file.
    unlinkat(folder_.get(), name.c_str(), 0);
    const Descriptor file(
        openat(folder_.get(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kReadOnly));
    if (file) made_.push_back(name);
    if (!file || fchmod(file.get(), kReadOnly) != 0 ||
        ::write(file.get(), bytes.data(), bytes.size()) != std::ssize(bytes))
      throw system_failure("cannot write to its /tmp");
  }

  /// Any user may connect, because the JVM may run as a different user.
  Descriptor listen(const std::string& name) {
    constexpr mode_t kOpenToAll = 0666;
    Descriptor listener = listen_at(path_of_descriptor(folder_.get()) + '/' + name);
    made_.push_back(name);
    if (const Descriptor file = open_socket_file(name))
      chmod(path_of_descriptor(file.get()).c_str(), kOpenToAll);
    return listener;
  }

  /// Returns an invalid descriptor if nothing listens there.
  [[nodiscard]] Descriptor connect(const std::string& name) const {
    const Descriptor file = open_socket_file(name);
    return file ? connect_to(path_of_descriptor(file.get())) : Descriptor();
  }

 private:
  [[nodiscard]] Descriptor open_socket_file(const std::string& name) const {
    Descriptor file(openat(folder_.get(), name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
    struct stat status{};
    const bool is_socket =
        fstat(file.get(), &status) == 0 && S_ISSOCK(status.st_mode) && status.st_nlink == 1;
    return is_socket ? std::move(file) : Descriptor();
  }

  Descriptor folder_;
  std::vector<std::string> made_;
};

/// Throws unless SIGQUIT is safe to send. It would kill a JVM that does not handle it, and make one
/// with attach disabled print a thread dump.
void check_that_signal_is_safe(int pid) {
  for (const char* file : {"cmdline", "environ"}) {
    if (procfs::read(pid, file).value_or("").find("+DisableAttachMechanism") != std::string::npos)
      throw Error("it was started with -XX:+DisableAttachMechanism");
  }
  const std::string status = procfs::read(pid, "status").value_or("");
  std::string_view caught = procfs::value_of(status, "SigCgt");
  const auto dispatches_signals = [pid](int tid) {
    const std::optional<procfs::Status> thread = procfs::status(pid, tid);
    return thread && thread->name == "Signal Dispatch";
  };
  if ((procfs::take_number(caught, 16) >> (SIGQUIT - 1) & 1) == 0 ||
      std::ranges::none_of(procfs::threads(pid), dispatches_signals))
    throw Error("it is still starting, or does not handle signals");
}

/// A JVM opens its attach socket when it gets SIGQUIT and finds an .attach_pid file.
Descriptor connect_to_jvm(int pid, JvmFolder& folder, Timestamp deadline) {
  const int own_pid = procfs::inner_pid(pid);
  for (bool has_signalled = false; monotonic_now() < deadline; has_signalled = true) {
    Descriptor socket = folder.connect(fmt::format(".java_pid{}", own_pid));
    if (socket && peer_of(socket).pid == pid) return socket;
    if (!has_signalled) {
      check_that_signal_is_safe(pid);
      folder.write(fmt::format(".attach_pid{}", own_pid), "");
      if (kill(pid, SIGQUIT) != 0) throw system_failure("cannot signal it");
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  throw Error("it did not open its attach socket");
}

std::string call_jvm(const Descriptor& socket, std::string_view request, Timestamp deadline) {
  send(socket.get(), request.data(), request.size(), MSG_NOSIGNAL);
  std::string reply;
  for (std::array<char, 1024> part{}; reply.size() < part.size();) {
    pollfd input{socket.get(), POLLIN};
    poll_for({&input, 1}, deadline - monotonic_now());
    const ssize_t count = recv(socket.get(), part.data(), part.size(), 0);
    if (count > 0) reply.append(part.data(), count);
    if (count == 0 || (count < 0 && errno != EAGAIN) || monotonic_now() > deadline) break;
  }
  return reply;
}

}  // namespace

bool is_jvm(int pid) {
  return std::ranges::any_of(procfs::executable_maps(pid), [](const procfs::Map& map) {
    return map.path.find("/libjvm.so") != std::string::npos;
  });
}

Descriptor attach_java_agent(int pid, std::string_view library) {
  const Timestamp deadline = monotonic_now() + kAttachTimeout;
  JvmFolder folder(pid);
  const Descriptor jvm = connect_to_jvm(pid, folder, deadline);
  // The name is the same each time, so that a JVM that has the agent does not load another copy.
  const std::string agent = fmt::format(".stackwire-java-{}-{}-{:016x}.so", geteuid(), pid,
                                        std::hash<std::string_view>()(library));
  const std::string address = ".stackwire-" + random_id();
  folder.write(agent, library);
  const Descriptor listener = folder.listen(address);
  const std::array<std::string, 6> request = {"1", "load", "/tmp/" + agent, "true",
                                              "/tmp/" + address};
  const std::string reply =
      call_jvm(jvm, fmt::format("{}", fmt::join(request, std::string_view("\0", 1))), deadline);
  while (Descriptor connection = accept_connection(listener)) {
    if (peer_of(connection).pid == pid) return connection;
  }
  throw Error(attach_failure_in(reply));
}

std::string attach_failure_in(std::string_view reply) {
  take_line(reply);
  if (reply.empty()) return "it did not answer";
  if (reply.starts_with("return code: ")) return "another stackwire samples them already";
  std::string reason(utf8_prefix(reply.substr(0, reply.find_last_not_of(".\n") + 1), 300));
  std::ranges::replace(reason, '\n', ' ');
  return reason;
}

}  // namespace stackwire::remote
