#pragma once

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstddef>
#include <cstring>
#include <string_view>

namespace stackwire::managed_heap {

/// Returns a non-blocking socket, or -1. A leading `@` marks an abstract name. Any user can bind
/// such a name once stackwire has released it, so the listener must be this user or root.
[[gnu::visibility("hidden")]] inline int connect_to_stackwire(std::string_view address) {
  sockaddr_un where{.sun_family = AF_UNIX};
  if (address.empty() || address.size() >= sizeof where.sun_path) return -1;
  std::memcpy(where.sun_path, address.data(), address.size());
  const bool is_abstract = address.front() == '@';
  if (is_abstract) where.sun_path[0] = '\0';
  const int opened = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (opened < 0) return -1;
  ucred peer{};
  socklen_t size = sizeof peer;
  if (::connect(opened, reinterpret_cast<const sockaddr*>(&where),
                offsetof(sockaddr_un, sun_path) + address.size()) == 0 &&
      getsockopt(opened, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
      (!is_abstract || peer.uid == 0 || peer.uid == geteuid()))
    return opened;
  close(opened);
  return -1;
}

}  // namespace stackwire::managed_heap
