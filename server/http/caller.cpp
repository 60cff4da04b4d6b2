#include "server/http/caller.h"

#include "server/network/socket_owner.h"
#include "server/system/users.h"

namespace stackwire::http {

Caller identify_caller(const boost::asio::ip::tcp::socket& socket, std::optional<uid_t> sudo_user) {
  try {
    if (const auto user = socket_owner(socket.remote_endpoint(), socket.local_endpoint())) {
      // A program that embeds the server may change its user at any time, or be set-user-ID.
      const bool is_own = *user == geteuid() && *user == getuid();
      return {is_own || *user == 0 || user == sudo_user, user_text(*user)};
    }
  } catch (const std::exception&) {
    return {false, kUnknownCaller};  // The caller has hung up, or no descriptor is left.
  }
  return {false, kUnknownCaller};
}

std::optional<std::string> why_callers_are_unknown(const boost::asio::ip::tcp::acceptor& acceptor) {
  try {
    if (socket_owner(acceptor.local_endpoint(), std::nullopt)) return std::nullopt;
    return "the kernel does not report who owns this user's sockets";
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace stackwire::http
