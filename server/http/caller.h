#pragma once

#include <boost/asio/ip/tcp.hpp>

#include "server/http/exchange/exchange.h"

namespace stackwire::http {

inline constexpr const char* kUnknownCaller = "an unknown user";

/// Asks the kernel who is at the other end of an accepted socket.
Caller identify_caller(const boost::asio::ip::tcp::socket& socket, std::optional<uid_t> sudo_user);

/// Returns why the kernel cannot identify this socket's clients, or nothing if it can.
std::optional<std::string> why_callers_are_unknown(const boost::asio::ip::tcp::acceptor& acceptor);

}  // namespace stackwire::http
