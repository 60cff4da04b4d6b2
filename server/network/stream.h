#pragma once

#include <algorithm>
#include <boost/asio/async_result.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core/buffers_range.hpp>
#include <boost/beast/core/role.hpp>
#include <boost/beast/websocket/teardown.hpp>
#include <functional>
#include <memory>
#include <string>
#include <utility>

namespace stackwire {

/// The certificate and the key of a server, or the authorities that a client trusts.
class TlsContext;

/// Loads a certificate chain and its key from PEM files. Throws `Error`.
std::shared_ptr<TlsContext> tls_server_context(const std::string& certificate_path,
                                               const std::string& key_path);

/// A TCP socket that may carry TLS, as a stream for Asio and Beast. It confines OpenSSL's templates
/// to one file, and lets Beast's be instantiated only once. All its work must run on one thread.
class Stream {
 public:
  using Socket = boost::asio::ip::tcp::socket;
  using Done = std::function<void(boost::system::error_code, std::size_t)>;
  using executor_type =
      Socket::executor_type;  // NOLINT(readability-identifier-naming): Asio's name.

  explicit Stream(Socket& socket);
  ~Stream();

  /// To use TLS, call `accept_tls` or `connect_tls` first. `done` is called after the handshake.
  void accept_tls(TlsContext& context, Done done);
  /// The server's certificate must be for `host`, from an authority of the system or of
  /// SSL_CERT_FILE.
  void connect_tls(const std::string& host, Done done);

  executor_type get_executor() { return socket_.get_executor(); }
  Socket& next_layer() { return socket_; }

  template <class Buffers, class Token>
  auto async_read_some(const Buffers& buffers, Token&& token) {
    const auto start = [this](auto handler, const Buffers& room) {
      if (!tls_) return socket_.async_read_some(room, std::move(handler));
      boost::asio::mutable_buffer first;
      for (const boost::asio::mutable_buffer part : boost::beast::buffers_range_ref(room)) {
        if (first.size() == 0) first = part;
      }
      read_tls(first, as_done(std::move(handler)));
    };
    return boost::asio::async_initiate<Token, Signature>(start, token, buffers);
  }

  template <class Buffers, class Token>
  auto async_write_some(const Buffers& buffers, Token&& token) {
    const auto start = [this](auto handler, const Buffers& parts) {
      if (!tls_) return socket_.async_write_some(parts, std::move(handler));
      // Each write is a TLS record, and Beast has a buffer for every line of a header.
      record_.resize(std::min(boost::asio::buffer_size(parts), kRecordBytes));
      boost::asio::buffer_copy(boost::asio::buffer(record_), parts);
      write_tls(as_done(std::move(handler)));
    };
    return boost::asio::async_initiate<Token, Signature>(start, token, buffers);
  }

  /// Wraps a handler, because Asio's handlers are move-only and a `std::function` must be copyable.
  static Done as_done(auto handler) {
    return [shared = std::make_shared<decltype(handler)>(std::move(handler))](
               boost::system::error_code error, std::size_t count) {
      std::move (*shared)(error, count);
    };
  }

  using Signature = void(boost::system::error_code, std::size_t);

 private:
  static constexpr std::size_t kRecordBytes = 16 << 10;
  struct Tls;

  void read_tls(boost::asio::mutable_buffer room, Done done);
  void write_tls(Done done);

  Socket& socket_;
  std::unique_ptr<Tls> tls_;
  std::string record_;
};

/// Beast calls this to close a websocket. The websocket's closing handshake makes TLS's
/// unnecessary.
// NOLINTNEXTLINE(misc-no-recursion): the handler runs later, and not inside this call.
void async_teardown(boost::beast::role_type role, Stream& stream, auto&& handler) {
  boost::beast::websocket::async_teardown(role, stream.next_layer(),
                                          std::forward<decltype(handler)>(handler));
}

}  // namespace stackwire
