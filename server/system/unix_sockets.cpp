#include "server/system/unix_sockets.h"

#include <sys/un.h>

#include <cstddef>

namespace stackwire {
namespace {

constexpr int kUnixSocketFlags = SOCK_CLOEXEC | SOCK_NONBLOCK;

/// Makes a socket and gives it to `bind` or `connect`.
Descriptor unix_socket(std::string_view address, int (*use)(int, const sockaddr*, socklen_t)) {
  sockaddr_un where{.sun_family = AF_UNIX};
  const std::size_t length = address.copy(where.sun_path, sizeof where.sun_path - 1);
  if (address.starts_with('@')) where.sun_path[0] = '\0';
  Descriptor opened(socket(AF_UNIX, SOCK_STREAM | kUnixSocketFlags, 0));
  const bool works = opened && use(opened.get(), reinterpret_cast<const sockaddr*>(&where),
                                   offsetof(sockaddr_un, sun_path) + length) == 0;
  return works ? std::move(opened) : Descriptor();
}

}  // namespace

Descriptor listen_at(std::string_view address) {
  Descriptor listener = unix_socket(address, bind);
  if (!listener || listen(listener.get(), SOMAXCONN) != 0)
    throw system_failure("cannot open a socket");
  return listener;
}

Descriptor connect_to(std::string_view address) { return unix_socket(address, connect); }

Descriptor accept_connection(const Descriptor& listener) {
  return Descriptor(accept4(listener.get(), nullptr, nullptr, kUnixSocketFlags));
}

ucred peer_of(const Descriptor& socket) {
  ucred peer{0, static_cast<uid_t>(-1), static_cast<gid_t>(-1)};
  socklen_t size = sizeof peer;
  getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return peer;
}

}  // namespace stackwire
