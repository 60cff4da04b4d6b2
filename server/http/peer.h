#pragma once

#include <boost/asio/awaitable.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/http/message.hpp>
#include <boost/beast/http/string_body.hpp>
#include <functional>

#include "server/http/routes.h"
#include "server/http/workers.h"
#include "server/network/stream.h"
#include "server/sources/dial_in/runtimes.h"

namespace stackwire::http {

/// One accepted socket, and what serving it needs. It is used on the network thread only.
struct Peer {
  Peer(asio::ip::tcp::socket accepted, const Service& served, Routes& paths,
       dial_in::Runtimes& dialled_in, Workers& threads, std::size_t& upload_count)
      : socket(std::move(accepted)),
        service(served),
        routes(paths),
        runtimes(dialled_in),
        workers(threads),
        uploads(upload_count) {}

  asio::ip::tcp::socket socket;
  const Service& service;
  Routes& routes;
  dial_in::Runtimes& runtimes;
  Workers& workers;
  /// How many uploads are in progress, on all connections.
  std::size_t& uploads;
  Caller caller{.is_operator = false};
  /// If set, the server calls this when it stops, and closes the socket a moment later.
  std::function<void()> say_goodbye;
  /// All reads and writes must use this stream rather than the socket.
  Stream stream{socket};

  void close() {
    boost::system::error_code already_closed;
    std::ignore = socket.close(already_closed);
  }
};

/// Answers requests until the peer leaves or is closed. `tls` may be null.
asio::awaitable<void> serve_http(Peer& peer, TlsContext* tls);

using WireRequest = boost::beast::http::request<boost::beast::http::string_body>;

/// Accepts the upgrade, and carries its messages until the peer leaves.
asio::awaitable<void> serve_websocket(Peer& peer, const WireRequest& request, Upgrade upgrade);

}  // namespace stackwire::http
