#pragma once

#include <sys/types.h>

#include <boost/asio/ip/tcp.hpp>
#include <optional>

namespace stackwire {

/// The user who made the TCP socket that is bound to `local` and connected to `remote`. Without
/// `remote`, it is the socket that listens at `local`. Returns nothing if no process in this
/// network namespace has such a socket open, or if its owner has no id in this user namespace.
/// Throws `Error` if the kernel cannot be asked. See sock_diag(7).
std::optional<uid_t> socket_owner(const boost::asio::ip::tcp::endpoint& local,
                                  const std::optional<boost::asio::ip::tcp::endpoint>& remote);

}  // namespace stackwire
