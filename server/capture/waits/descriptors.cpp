#include "server/capture/waits/descriptors.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <array>
#include <filesystem>
#include <set>
#include <sstream>
#include <string_view>

#include "server/system/procfs.h"

namespace stackwire::native {
namespace {

std::vector<std::string> lines_of(int pid, std::string_view file) {
  std::istringstream text(procfs::read(pid, file).value_or(""));
  std::vector<std::string> lines;
  for (std::string line; std::getline(text, line);) lines.push_back(line);
  return lines;
}

std::uint64_t port_of(std::string_view endpoint) {
  endpoint.remove_prefix(endpoint.find(':') + 1);
  return procfs::take_number(endpoint, 16);
}

/// /proc/net/tcp writes "0100007F:1F90": the address as 32-bit words of the host, and the port.
std::string endpoint_text(std::string_view endpoint) {
  constexpr std::size_t kDigits = 8;
  const std::string_view address = endpoint.substr(0, endpoint.find(':'));
  std::array<std::uint32_t, 4> words{};
  for (std::size_t i = 0; i < std::min(words.size(), address.size() / kDigits); ++i) {
    std::string_view word = address.substr(i * kDigits, kDigits);
    words.at(i) = static_cast<std::uint32_t>(procfs::take_number(word, 16));
  }
  const bool is_v4 = address.size() == kDigits;
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(is_v4 ? AF_INET : AF_INET6, words.data(), text.data(), text.size());
  return is_v4 ? fmt::format("{}:{}", text.data(), port_of(endpoint))
               : fmt::format("[{}]:{}", text.data(), port_of(endpoint));
}

/// The permissions of a descriptor's link are those that it was opened with.
bool is_writable(const std::filesystem::path& link) {
  struct stat status{};
  return lstat(link.c_str(), &status) == 0 && (status.st_mode & S_IWUSR) != 0;
}

}  // namespace

void Descriptors::read_sockets(int pid) {
  constexpr std::size_t kMaxRemembered = 100'000;
  if (sockets_.size() > kMaxRemembered) sockets_.clear();
  for (const std::string_view table : {"net/tcp", "net/tcp6", "net/udp", "net/udp6"}) {
    // The kernel lists listening sockets first.
    std::set<std::uint64_t> listening_ports;
    for (const std::string& line : lines_of(pid, table)) {
      std::string_view rest = line;
      procfs::take_word(rest);
      const std::string_view local = procfs::take_word(rest);
      const std::string_view peer = procfs::take_word(rest);
      if (peer.find(':') == std::string_view::npos) continue;
      constexpr int kColumnsBeforeInode = 6;
      for (int i = 0; i < kColumnsBeforeInode; ++i) procfs::take_word(rest);
      const bool listens = port_of(peer) == 0;
      if (listens) listening_ports.insert(port_of(local));
      sockets_[procfs::take_number(rest)] = {
          .cause = WaitCause::socket,
          .name =
              listens ? std::string(kListeningPrefix) + endpoint_text(local) : endpoint_text(peer),
          .is_inbound = listening_ports.contains(port_of(local))};
    }
  }
  // "Num RefCount Protocol Flags Type St Inode Path". Only the side that accepts has a path.
  for (const std::string& line : lines_of(pid, "net/unix")) {
    std::string_view rest = line;
    for (int i = 0; i < 3; ++i) procfs::take_word(rest);
    constexpr std::uint64_t kAcceptsConnections = 0x10000;
    const bool listens = (procfs::take_number(rest, 16) & kAcceptsConnections) != 0;
    for (int i = 0; i < 2; ++i) procfs::take_word(rest);
    const std::uint64_t inode = procfs::take_number(rest);
    const std::string_view path = procfs::take_word(rest);
    if (!path.empty())
      sockets_[inode] = {.cause = WaitCause::socket,
                         .name = fmt::format("{}{}", listens ? kListeningPrefix : "", path),
                         .is_inbound = true};
  }
}

OpenFile Descriptors::describe(int pid, int descriptor) {
  const std::filesystem::path link = fmt::format("/proc/{}/fd/{}", pid, descriptor);
  std::error_code error;
  const std::string name = std::filesystem::read_symlink(link, error);
  struct stat status{};
  if (name.starts_with("socket:") && stat(link.c_str(), &status) == 0) {
    if (!sockets_.contains(status.st_ino)) read_sockets(pid);
    // One of a pair has no address, and is how a process talks to itself or to its child.
    return sockets_
        .try_emplace(status.st_ino,
                     OpenFile{.cause = WaitCause::socket, .name = name, .is_inbound = true})
        .first->second;
  }
  if (name.starts_with("pipe:")) return {WaitCause::pipe, name, is_writable(link)};
  if (name == "anon_inode:[timerfd]") return {WaitCause::sleep, "timer"};
  return {name.starts_with('/') ? WaitCause::file : WaitCause::other, name};
}

std::vector<int> watched_by_epoll(int pid, int descriptor) {
  std::vector<int> watched;
  for (const std::string& line : lines_of(pid, fmt::format("fdinfo/{}", descriptor))) {
    std::string_view rest = line;
    if (procfs::take_word(rest) == "tfd:")
      watched.push_back(static_cast<int>(procfs::take_number(rest)));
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
