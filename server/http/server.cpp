#include "server/http/server.h"

#include <fmt/core.h>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <list>

#include "profile/model/error.h"
#include "server/http/peer.h"

namespace stackwire::http {
namespace {

using asio::ip::tcp;

constexpr std::size_t kMaxConnections = 512;
/// Most of a worker's time is spent waiting for a source, so there are more of them than cores.
constexpr std::size_t kWorkers = 16;
constexpr auto kTimeToSayGoodbye = std::chrono::milliseconds(500);

std::string address_text(const tcp::endpoint& endpoint) {
  const std::string host = endpoint.address().to_string();
  return fmt::format("{}:{}", endpoint.address().is_v6() ? '[' + host + ']' : host,
                     endpoint.port());
}

asio::ip::address loopback_address(const std::string& host) {
  boost::system::error_code error;
  auto address = asio::ip::make_address(host == "localhost" ? "127.0.0.1" : host, error);
  if (error) throw Error(fmt::format("cannot listen on '{}': it is not an IP address", host));
  if (!address.is_loopback()) {
    throw Error(
        fmt::format("cannot listen on {}: anyone on that network could record. Listen on "
                    "127.0.0.1 and forward the port with ssh -L.",
                    host));
  }
  return address;
}

tcp::acceptor listen(asio::io_context& network, const ListenOptions& options) {
  const tcp::endpoint wanted(loopback_address(options.host), options.port.value_or(kDefaultPort));
  try {
    return {network, wanted};
  } catch (const boost::system::system_error& error) {
    const bool taken = error.code() == asio::error::address_in_use;
    if (taken && !options.port) return {network, tcp::endpoint(wanted.address(), 0)};
    throw Error(fmt::format("cannot listen on {}: {}{}", address_text(wanted),
                            error.code().message(),
                            taken ? ". Choose another --port, or 0 for a free one." : ""));
  }
}

}  // namespace

class Server::Listener {
 public:
  Listener(const Service& service, const ListenOptions& options)
      : service_(service),
        acceptor_(listen(network_, options)),
        routes_(service, address_text(acceptor_.local_endpoint())) {
    asio::co_spawn(network_, accept(), asio::detached);
    thread_ = std::jthread([this] { network_.run(); });
  }

  ~Listener() {
    asio::co_spawn(network_, shut_down(), asio::detached);
    thread_.join();
    workers_.join();
  }

  [[nodiscard]] const Routes& routes() const { return routes_; }

 private:
  asio::awaitable<void> accept() {
    while (acceptor_.is_open()) {
      boost::system::error_code error;
      tcp::socket socket =
          co_await acceptor_.async_accept(asio::redirect_error(asio::use_awaitable, error));
      if (!acceptor_.is_open()) break;
      if (error) {
        // Such as having no descriptor left, which trying again at once would not mend.
        service_.log(LogLevel::debug, "cannot accept a connection: " + error.message());
        asio::steady_timer pause(network_, std::chrono::milliseconds(100));
        co_await pause.async_wait(asio::use_awaitable);
      } else if (peers_.size() >= kMaxConnections) {
        service_.log(LogLevel::warning,
                     fmt::format("a connection was refused: {} are open", kMaxConnections));
      } else {
        asio::co_spawn(network_, serve(std::move(socket)), asio::detached);
      }
    }
  }

  asio::awaitable<void> serve(tcp::socket socket) {
    if (!acceptor_.is_open()) co_return;
    const auto peer = peers_.insert(peers_.end(), {std::move(socket), service_, routes_, workers_});
    try {
      peer->socket.set_option(tcp::no_delay(true));
      co_await serve_http(*peer);
    } catch (const std::exception& error) {
      service_.log(LogLevel::debug, fmt::format("a connection ended: {}", error.what()));
    }
    peers_.erase(peer);
    if (peers_.empty()) last_goodbye_.cancel();
  }

  asio::awaitable<void> shut_down() {
    acceptor_.close();
    for (Peer& peer : peers_) peer.say_goodbye ? peer.say_goodbye() : peer.close();
    if (peers_.empty()) co_return;
    last_goodbye_.expires_after(kTimeToSayGoodbye);
    co_await last_goodbye_.async_wait(asio::use_awaitable);
    for (Peer& peer : peers_) peer.close();
  }

  const Service& service_;
  asio::io_context network_{1};
  asio::thread_pool workers_{kWorkers};
  tcp::acceptor acceptor_;
  Routes routes_;
  std::list<Peer> peers_;
  asio::steady_timer last_goodbye_{network_};
  std::jthread thread_;
};

Server::Server(const Service& service, const ListenOptions& options)
    : listener_(std::make_unique<Listener>(service, options)) {}

Server::~Server() = default;

std::string Server::address() const { return listener_->routes().address(); }

std::string Server::browser_url() const { return listener_->routes().browser_url(address()); }

}  // namespace stackwire::http
