#include "server/sources/remote/client_socket.h"

#include <fmt/core.h>

#include <boost/asio/connect.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/write.hpp>
#include <boost/beast/websocket/stream.hpp>

#include "server/network/stream.h"

namespace stackwire::remote {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace websocket = beast::websocket;
using asio::ip::tcp;
using boost::system::error_code;

constexpr std::size_t kMaxHttpBodyBytes = std::size_t{16} << 20;
constexpr std::size_t kReadBytes = std::size_t{64} << 10;

/// An Asio completion handler that stores the result. Copies share it, because an operation can
/// complete after its caller has stopped waiting.
struct Outcome {
  std::shared_ptr<std::optional<error_code>> result = std::make_shared<std::optional<error_code>>();

  void operator()(error_code error, auto&&...) const { *result = error; }
};

bool is_hangup(error_code error) {
  return error == asio::error::eof || error == asio::error::connection_reset ||
         error == asio::error::broken_pipe || error == websocket::error::closed ||
         error == beast::http::error::end_of_stream || error == asio::error::operation_aborted;
}

void throw_if(error_code error) {
  if (!error) return;
  if (is_hangup(error)) throw Closed("the connection was closed");
  if (error == websocket::error::message_too_big) throw reply_too_large();
  if (error.category() == make_error_code(beast::http::error::bad_version).category()) {
    throw Refused("its answer is not HTTP: " + error.message());
  }
  throw Error(error.message());
}

HttpReply reply_of(const beast::http::response<beast::http::string_body>& response) {
  return {response.result_int(), std::string(response[beast::http::field::location]),
          response.body()};
}

/// Turns on the keepalive probes of tcp(7). Without them, a phone that was unplugged would stay
/// attached for ever.
void enable_keepalive(tcp::socket& socket) {
  using Idle = asio::detail::socket_option::integer<IPPROTO_TCP, TCP_KEEPIDLE>;
  using Interval = asio::detail::socket_option::integer<IPPROTO_TCP, TCP_KEEPINTVL>;
  socket.set_option(asio::socket_base::keep_alive(true));
  socket.set_option(Idle(10));
  socket.set_option(Interval(2));
}

}  // namespace

NoAnswer no_answer(Duration timeout) {
  return NoAnswer{fmt::format("it did not answer in {} s", timeout / std::chrono::seconds(1))};
}

Error reply_too_large() {
  return Error{fmt::format("its reply is over the limit of {} MiB", kMaxReplyBytes >> 20)};
}

struct ClientSocket::State {
  asio::io_context io{1};
  tcp::socket connection{io};
  Stream bytes{connection};
  websocket::stream<Stream&, /*deflateSupported=*/false> stream{bytes};
  /// The Host header, as an IP address: Node.js and Chromium refuse every name but localhost.
  std::string host;
  bool upgraded = false;
  beast::flat_buffer incoming;
  /// A read stays in flight from one `receive` to the next.
  std::optional<Outcome> reading;

  bool run(const Outcome& outcome, Timestamp deadline) {
    io.restart();
    const std::chrono::steady_clock::time_point until(deadline.time_since_epoch());
    while (!*outcome.result && (io.run_one_until(until) > 0 || io.poll_one() > 0)) {
    }
    return outcome.result->has_value();
  }

  error_code complete(const Outcome& outcome, Duration timeout) {
    if (run(outcome, monotonic_now() + timeout)) return **outcome.result;
    // The operation still refers to its caller's buffers, so it must be cancelled before the throw.
    connection.close();
    io.restart();
    io.run();
    throw no_answer(timeout);
  }
};

ClientSocket::ClientSocket(const Address& address) : state_(std::make_unique<State>()) {
  error_code error;
  const auto endpoints =
      tcp::resolver(state_->io).resolve(address.host, std::to_string(address.port), error);
  throw_if(error);
  const Outcome connected;
  asio::async_connect(state_->connection, endpoints, Outcome(connected));
  throw_if(state_->complete(connected, kConnectTimeout));
  const tcp::endpoint peer = state_->connection.remote_endpoint(error);
  throw_if(error);
  state_->host = Address{peer.address().to_string(), address.port}.authority();
  state_->connection.set_option(tcp::no_delay(true));
  enable_keepalive(state_->connection);
  if (!address.has_tls) return;
  // TLS is terminated by a proxy, which may serve several host names.
  state_->host = address.authority();
  const Outcome secured;
  state_->bytes.connect_tls(address.host, secured);
  error = state_->complete(secured, kConnectTimeout);
  if (error && !is_hangup(error)) {
    throw Refused(
        fmt::format("TLS failed: {}. The certificate must be for {}, from an authority of this "
                    "system or of SSL_CERT_FILE",
                    error.message(), address.host));
  }
  throw_if(error);
}

ClientSocket::~ClientSocket() = default;

int ClientSocket::descriptor() const { return state_->connection.native_handle(); }

HttpReply ClientSocket::get(const std::string& path) {
  beast::http::request<beast::http::empty_body> request(beast::http::verb::get, path, 11);
  request.set(beast::http::field::host, state_->host);
  request.keep_alive(false);
  const Outcome written;
  beast::http::async_write(state_->bytes, request, Outcome(written));
  throw_if(state_->complete(written, kConnectTimeout));

  beast::http::response_parser<beast::http::string_body> parser;
  parser.body_limit(kMaxHttpBodyBytes);
  const Outcome read;
  beast::http::async_read(state_->bytes, state_->incoming, parser, Outcome(read));
  throw_if(state_->complete(read, kConnectTimeout));
  return reply_of(parser.get());
}

std::optional<HttpReply> ClientSocket::upgrade(const std::string& path, const std::string& origin) {
  auto& stream = state_->stream;
  stream.auto_fragment(false);
  stream.read_message_max(kMaxReplyBytes);
  stream.set_option(websocket::stream_base::decorator([origin](websocket::request_type& request) {
    if (!origin.empty()) request.set(beast::http::field::origin, origin);
  }));
  websocket::response_type response;
  const Outcome answered;
  stream.async_handshake(response, state_->host, path, Outcome(answered));
  const error_code error = state_->complete(answered, kConnectTimeout);
  if (error == websocket::error::upgrade_declined || error == websocket::error::bad_http_version) {
    return reply_of(response);
  }
  throw_if(error);
  state_->upgraded = true;
  return std::nullopt;
}

void ClientSocket::send(std::string_view text) {
  const Outcome written;
  if (state_->upgraded) {
    state_->stream.async_write(asio::buffer(text), Outcome(written));
  } else {
    asio::async_write(state_->bytes, asio::buffer(text), Outcome(written));
  }
  throw_if(state_->complete(written, kAnswerTimeout));
}

std::optional<std::string> ClientSocket::receive(Timestamp deadline) {
  State& state = *state_;
  if (!state.reading) {
    const Outcome& read = state.reading.emplace();
    if (state.upgraded) {
      state.stream.async_read(state.incoming, Outcome(read));
    } else {
      state.bytes.async_read_some(state.incoming.prepare(kReadBytes),
                                  [&state, read](error_code error, std::size_t count) {
                                    state.incoming.commit(count);
                                    read(error);
                                  });
    }
  }
  if (!state.run(*state.reading, deadline)) return std::nullopt;
  throw_if(**state.reading->result);
  state.reading.reset();
  std::string text(static_cast<const char*>(state.incoming.data().data()), state.incoming.size());
  state.incoming.clear();
  return text;
}

}  // namespace stackwire::remote
