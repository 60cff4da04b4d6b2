#include "server/http/server.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <malloc.h>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <list>
#include <set>

#include "profile/base/error.h"
#include "server/http/api/discovery.h"
#include "server/http/caller.h"
#include "server/http/peer.h"
#include "server/system/users.h"

namespace stackwire::http {
namespace {

using asio::ip::tcp;

constexpr std::size_t kMaxConnections = 512;
/// A separate limit for connections that will be refused, so that other users cannot use up all
/// connections.
constexpr std::size_t kMaxRefusedConnections = 64;
constexpr std::size_t kMaxLoggedCallers = 16;
constexpr auto kTimeToSayGoodbye = std::chrono::milliseconds(500);

std::string address_text(const tcp::endpoint& endpoint) {
  const std::string host = endpoint.address().to_string();
  return fmt::format("{}:{}", endpoint.address().is_v6() ? '[' + host + ']' : host,
                     endpoint.port());
}

asio::ip::address ip_address(const std::string& host) {
  boost::system::error_code error;
  auto address = asio::ip::make_address(host == "localhost" ? "127.0.0.1" : host, error);
  if (error) throw Error(fmt::format("cannot listen on '{}': it is not an IP address", host));
  return address;
}

/// Browsers do not connect to 0.0.0.0, which stands for every address of the machine.
tcp::endpoint reachable(tcp::endpoint endpoint) {
  if (endpoint.address().is_unspecified()) {
    endpoint.address(ip_address(endpoint.address().is_v6() ? "::1" : "127.0.0.1"));
  }
  return endpoint;
}

/// Generates a token if the operator cannot be identified by the owner of their socket.
ServerOptions with_token_if_needed(ServerOptions options, const tcp::acceptor& acceptor,
                                   const Log& log) {
  Access& access = options.access;
  if (!access.token && !ip_address(options.host).is_loopback()) access.token = random_id();
  if (const std::optional<std::string> why = why_callers_are_unknown(acceptor); !why) {
    access.link = std::make_shared<OneTimeLink>();
    access.link->path = "/open/" + random_id();
  } else if (!access.token) {
    log(LogLevel::warning,
        fmt::format("a token was generated, because local users cannot be told apart: {}", *why));
    access.token = random_id();
  }
  return options;
}

/// Without this, the children of a program that embeds the server would inherit its sockets.
void close_on_exec(int descriptor) { fcntl(descriptor, F_SETFD, FD_CLOEXEC); }

tcp::acceptor listen(asio::io_context& network, const ServerOptions& options) {
  const tcp::endpoint wanted(ip_address(options.host), options.port.value_or(kDefaultPort));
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

class HttpServer::Listener {
 public:
  Listener(Service& service, const ServerOptions& options)
      : service_(service),
        tls_(options.tls_certificate.empty()
                 ? nullptr
                 : tls_server_context(options.tls_certificate, options.tls_key)),
        acceptor_(listen(network_, options)),
        routes_(service, with_token_if_needed(options, acceptor_, service.log),
                address_text(reachable(acceptor_.local_endpoint()))) {
    close_on_exec(acceptor_.native_handle());
    service_.on_recorded = [this](const SourceInfo& source, auto profile, bool abandoned) {
      routes_.archive().add(std::move(profile), source.title, abandoned ? "abandoned" : "cdp");
    };
    asio::co_spawn(network_, accept(), asio::detached);
    thread_ = std::jthread([this] { run_network(); });
  }

  ~Listener() {
    asio::co_spawn(network_, shut_down(), asio::detached);
    thread_.join();
    workers_.join();
    service_.on_recorded = nullptr;
  }

  [[nodiscard]] const Routes& routes() const { return routes_; }
  [[nodiscard]] BaseAddress advertised() const { return routes_.address(routes_.host()); }

 private:
  /// An exception from a handler makes `run` return, so it is called again for the other
  /// connections.
  void run_network() {
    while (!network_.stopped()) {
      try {
        network_.run();
      } catch (...) {
        service_.log(LogLevel::error, current_failure());
      }
    }
  }

  asio::awaitable<void> accept() {
    while (acceptor_.is_open()) {
      boost::system::error_code error;
      tcp::socket socket =
          co_await acceptor_.async_accept(asio::redirect_error(asio::use_awaitable, error));
      if (!acceptor_.is_open()) break;
      if (error) {
        // The usual cause is that no descriptor is left. Trying again at once would only spin.
        service_.log(LogLevel::debug, "cannot accept a connection: " + error.message());
        asio::steady_timer pause(network_, std::chrono::milliseconds(100));
        co_await pause.async_wait(asio::use_awaitable);
      } else if (peers_.size() >= kMaxConnections) {
        service_.log(LogLevel::warning,
                     fmt::format("a connection was refused: {} are open", kMaxConnections));
      } else {
        close_on_exec(socket.native_handle());
        asio::co_spawn(network_, serve(std::move(socket)), asio::detached);
      }
    }
  }

  /// Whether to keep a refused caller's connection open long enough to send the reason.
  bool has_room_to_refuse(const Caller& caller) {
    // chrome://inspect shows no refusal, so this is the only place where its user can read one.
    // A probe that has hung up already has no known user, and is not worth a warning.
    if (caller.name != kUnknownCaller && logged_callers_.size() < kMaxLoggedCallers &&
        logged_callers_.insert(caller.name).second) {
      service_.log(LogLevel::warning,
                   fmt::format("a connection from {} was refused. Other users need a token: start "
                               "the server with one in STACKWIRE_TOKEN.",
                               caller.name));
    }
    const auto is_refused = [](const Peer& peer) { return !peer.caller.is_operator; };
    return std::cmp_less(std::ranges::count_if(peers_, is_refused), kMaxRefusedConnections);
  }

  asio::awaitable<void> serve(tcp::socket socket) {
    if (!acceptor_.is_open()) co_return;
    Caller caller = identify_caller(socket, sudo_user_);
    if (!caller.is_operator && !routes_.access().token && !has_room_to_refuse(caller)) co_return;
    const auto peer = peers_.emplace(peers_.end(), std::move(socket), service_, routes_, runtimes_,
                                     workers_, uploads_);
    peer->caller = std::move(caller);
    try {
      peer->socket.set_option(tcp::no_delay(true));
      co_await serve_http(*peer, tls_.get());
    } catch (const std::exception& error) {
      service_.log(LogLevel::debug, fmt::format("a connection ended: {}", error.what()));
    }
    peers_.erase(peer);
    if (!peers_.empty()) co_return;
    last_goodbye_.cancel();
    // glibc keeps freed memory, so an idle server would stay as large as it has ever been.
    workers_.post(Effort::heavy, [] { malloc_trim(0); });
  }

  asio::awaitable<void> shut_down() {
    acceptor_.close();
    for (Peer& peer : peers_) peer.say_goodbye ? peer.say_goodbye() : peer.close();
    if (peers_.empty()) co_return;
    last_goodbye_.expires_after(kTimeToSayGoodbye);
    co_await last_goodbye_.async_wait(asio::use_awaitable);
    for (Peer& peer : peers_) peer.close();
  }

  Service& service_;
  std::shared_ptr<TlsContext> tls_;
  asio::io_context network_{1};
  Workers workers_;
  tcp::acceptor acceptor_;
  Routes routes_;
  dial_in::Runtimes runtimes_{service_};
  std::list<Peer> peers_;
  std::optional<uid_t> sudo_user_ = sudo_user();
  std::set<std::string> logged_callers_;
  std::size_t uploads_ = 0;
  asio::steady_timer last_goodbye_{network_};
  std::jthread thread_;
};

HttpServer::HttpServer(Service& service, const ServerOptions& options)
    : listener_(std::make_unique<Listener>(service, options)) {}

HttpServer::~HttpServer() = default;

std::string HttpServer::address() const { return listener_->routes().host(); }

const std::optional<std::string>& HttpServer::token() const {
  return listener_->routes().access().token;
}

std::string HttpServer::browser_url() const {
  return listener_->routes().browser_url(listener_->advertised());
}

std::string HttpServer::page_url() const { return listener_->advertised().http_url("/"); }

std::optional<std::string> HttpServer::public_page_url() const {
  const Access& access = listener_->routes().access();
  if (!access.token) return page_url();
  if (!access.link) return std::nullopt;
  return BaseAddress{address(), listener_->advertised().has_tls}.http_url(access.link->path);
}

std::string HttpServer::runtime_url() const {
  return listener_->advertised().websocket_url(kRuntimePath);
}

std::string HttpServer::panel_url(const Target& target) const {
  return http::panel_url(listener_->advertised(), target);
}

}  // namespace stackwire::http
