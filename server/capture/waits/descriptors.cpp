#include "server/capture/waits/descriptors.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <filesystem>
#include <set>
#include <string_view>

#include "server/system/procfs.h"

namespace stackwire::native {
namespace {

bool shares_network_namespace(int pid) {
  std::error_code error;
  return std::filesystem::equivalent(fmt::format("/proc/{}/ns/net", pid), "/proc/self/ns/net",
                                     error);
}

/// The permissions of a descriptor's link are those that it was opened with.
bool is_writable(const std::filesystem::path& link) {
  struct stat status{};
  return lstat(link.c_str(), &status) == 0 && (status.st_mode & S_IWUSR) != 0;
}

}  // namespace

void Descriptors::add_sockets(const std::vector<InetSocket>& found, bool are_tcp) {
  std::set<std::uint16_t> listening_ports;
  for (const InetSocket& each : found) {
    if (each.peer_port == 0) listening_ports.insert(each.local_port);
  }
  for (const InetSocket& each : found) {
    const auto [entry, is_new] = sockets_.try_emplace(each.inode);
    if (!is_new) continue;
    Socket& socket = entry->second;
    const bool listens = each.peer_port == 0;
    socket.name = listens ? std::string(kListeningPrefix) + each.local_text() : each.peer_text();
    if (listens || !are_tcp) continue;
    socket.tcp = each;
    if (listening_ports.contains(each.local_port)) socket.accepted_at = each.local_text();
  }
}

void Descriptors::read_sockets(int pid, std::string_view protocol) {
  constexpr std::size_t kMaxRemembered = 100'000;
  if (sockets_.size() > kMaxRemembered) sockets_.clear();
  const bool is_v4 = !protocol.ends_with("v6");
  if (protocol.starts_with("UDP"))
    add_sockets(sockets_in_proc(pid, is_v4 ? "net/udp" : "net/udp6"), false);
  if (protocol.starts_with("TCP")) {
    // Only /proc shows the sockets of a container, and it is forty times as slow.
    std::vector<InetSocket> found;
    if (shares_network_namespace(pid)) found = diagnostics_.list(is_v4);
    if (found.empty()) found = sockets_in_proc(pid, is_v4 ? "net/tcp" : "net/tcp6");
    add_sockets(found, true);
  }
  if (!protocol.starts_with("UNIX")) return;
  const std::string table = procfs::read(pid, "net/unix").value_or("");
  for (const auto& [inode, listens, path] : procfs::parse_unix_sockets(table)) {
    sockets_[inode] = {.name = fmt::format("{}{}", listens ? kListeningPrefix : "", path),
                       .accepted_at = listens ? "" : path};
  }
}

OpenFile Descriptors::describe_socket(Socket& socket, bool examines_clients) {
  const bool is_accepted = !socket.accepted_at.empty();
  const std::optional<TcpState> tcp = socket.tcp && (examines_clients || !is_accepted)
                                          ? diagnostics_.state_of(*socket.tcp)
                                          : std::nullopt;
  if (is_accepted) {
    // With nothing left to send, the server waits for a request, and not for a slow client.
    const bool is_sending = tcp && tcp->unsent_bytes > 0 && tcp->unacknowledged_segments == 0;
    return {WaitCause::socket,
            is_sending ? socket.name : std::string(kClientPrefix) + socket.accepted_at};
  }
  if (!tcp) return {WaitCause::socket, socket.name};
  const PeerState peer = socket.history.update(*tcp);
  const bool has_input = tcp->unread_bytes > 0;
  return {.cause = WaitCause::socket,
          .name = socket.name,
          .peer = has_input ? PeerState::unknown : peer,
          .has_input = has_input && tcp->unsent_bytes == 0};
}

OpenFile Descriptors::look_up(int pid, int descriptor, bool examines_clients) {
  const std::filesystem::path link = fmt::format("/proc/{}/fd/{}", pid, descriptor);
  std::error_code error;
  const std::string name = std::filesystem::read_symlink(link, error);
  struct stat status{};
  if (name.starts_with("socket:") && stat(link.c_str(), &status) == 0) {
    if (!sockets_.contains(status.st_ino)) {
      const std::string protocol = procfs::socket_protocol(link);
      read_sockets(pid, protocol);
      // A connection that is in no table has just been closed, or has not been made yet.
      if (!sockets_.contains(status.st_ino) && (protocol.empty() || protocol.starts_with("TCP")))
        return {.cause = WaitCause::socket, .peer = PeerState::quiet};
    }
    // A socket of a socketpair has no address, and is how a process talks to itself or to its
    // child.
    return describe_socket(sockets_.try_emplace(status.st_ino, Socket{name}).first->second,
                           examines_clients);
  }
  if (name.starts_with("pipe:")) return {WaitCause::pipe, name, is_writable(link)};
  if (name == "anon_inode:[timerfd]") return {WaitCause::sleep, "timer"};
  return {name.starts_with('/') ? WaitCause::file : WaitCause::other, name};
}

std::vector<int> watched_by_epoll(int pid, int descriptor) {
  std::vector<int> watched;
  const std::string info = procfs::read(pid, fmt::format("fdinfo/{}", descriptor)).value_or("");
  for (std::string_view words = info; !words.empty();) {
    if (procfs::take_word(words) == "tfd:")
      watched.push_back(static_cast<int>(procfs::take_number(words)));
  }
  return watched;
}

bool holds_other_end(int pid, const OpenFile& pipe) {
  constexpr int kMaxDescriptors = 256;
  std::error_code error;
  std::filesystem::directory_iterator entry(fmt::format("/proc/{}/fd", pid), error);
  for (int left = kMaxDescriptors;
       left > 0 && !error && entry != std::filesystem::directory_iterator();
       --left, entry.increment(error)) {
    std::error_code closed;
    if (std::filesystem::read_symlink(entry->path(), closed) == pipe.name &&
        is_writable(entry->path()) != pipe.is_writable)
      return true;
  }
  return false;
}

}  // namespace stackwire::native
