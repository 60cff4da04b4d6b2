#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
#include <boost/beast/websocket/rfc6455.hpp>

#include "server/http/websocket_connection.h"

namespace stackwire::http {
namespace {

namespace wire = boost::beast::http;

constexpr std::uint32_t kMaxHeaderBytes = 16 << 10;
constexpr std::uint64_t kMaxBodyBytes = 64 << 10;
constexpr auto kTimeForAnExchange = std::chrono::seconds(30);

/// Closes the peer unless it is destroyed in time.
class Deadline {
 public:
  Deadline(Peer& peer, Duration allowed) : timer_(peer.socket.get_executor(), allowed) {
    timer_.async_wait([watched = std::weak_ptr(alive_), &peer](boost::system::error_code) {
      if (!watched.expired()) peer.close();
    });
  }

 private:
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
  asio::steady_timer timer_;
};

Request summary_of(const WireRequest& request) {
  const auto header = [&](wire::field name) -> std::optional<std::string> {
    const auto found = request.find(name);
    return found == request.end() ? std::nullopt : std::optional<std::string>(found->value());
  };
  std::string path(request.target().substr(0, request.target().find('?')));
  if (path.ends_with('/')) path.pop_back();  // Playwright asks for /json/version/.
  return {std::string(request.method_string()), std::move(path), header(wire::field::host),
          header(wire::field::origin), boost::beast::websocket::is_upgrade(request)};
}

asio::awaitable<void> send(Peer& peer, Response response, bool keep_alive, bool head_only) {
  wire::response<wire::string_body> message;
  message.result(response.status);
  message.set(wire::field::content_type, response.content_type);
  message.set(wire::field::cache_control, "no-store");
  message.set("X-Content-Type-Options", "nosniff");
  message.keep_alive(keep_alive);
  message.content_length(response.body.size());  // chrome://inspect cannot read a chunked reply.
  if (!head_only) message.body() = std::move(response.body);
  co_await wire::async_write(peer.socket, message, asio::use_awaitable);
}

}  // namespace

asio::awaitable<void> serve_http(Peer& peer) {
  boost::beast::flat_buffer buffer;
  for (bool keep_alive = true; keep_alive;) {
    std::optional<Deadline> deadline(std::in_place, peer, kTimeForAnExchange);
    wire::request_parser<wire::string_body> parser;
    parser.header_limit(kMaxHeaderBytes);
    parser.body_limit(kMaxBodyBytes);
    boost::system::error_code error;
    co_await wire::async_read(peer.socket, buffer, parser,
                              asio::redirect_error(asio::use_awaitable, error));
    if (error == wire::error::end_of_stream) co_return;
    if (error) {
      const bool too_large = error == wire::error::body_limit || error == wire::error::header_limit;
      Response refusal{too_large ? 413U : 400U, error.message()};
      co_await send(peer, std::move(refusal), false, false);
      co_return;
    }

    const WireRequest& request = parser.get();
    const Request summary = summary_of(request);
    peer.service.log(LogLevel::debug, summary.method + ' ' + summary.path);
    std::variant<Response, Upgrade> outcome = peer.routes.route(summary);
    if (const auto* upgrade = std::get_if<Upgrade>(&outcome)) {
      deadline.reset();
      co_await serve_cdp(peer, request, upgrade->target);
      co_return;
    }
    keep_alive = request.keep_alive() && !summary.upgrade;
    co_await send(peer, std::get<Response>(std::move(outcome)), keep_alive,
                  request.method() == wire::verb::head);
  }
}

}  // namespace stackwire::http
