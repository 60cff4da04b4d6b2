#include "server/network/stream.h"

#include <fmt/format.h>

#include <boost/asio/ssl.hpp>
#include <tuple>

#include "profile/base/error.h"
#include "server/system/read_file.h"

namespace stackwire {

namespace ssl = boost::asio::ssl;

class TlsContext {
 public:
  explicit TlsContext(ssl::context::method side) : context(side) {
    SSL_CTX_set_min_proto_version(context.native_handle(), TLS1_2_VERSION);
  }

  ssl::context context;
};

struct Stream::Tls {
  ssl::stream<Socket&> stream;
};

std::shared_ptr<TlsContext> tls_server_context(const std::string& certificate_path,
                                               const std::string& key_path) {
  auto tls = std::make_shared<TlsContext>(ssl::context::tls_server);
  // OpenSSL would otherwise ask for the password of an encrypted key at the terminal.
  tls->context.set_password_callback(
      [](std::size_t, ssl::context::password_purpose) { return std::string(); });
  boost::system::error_code error;
  std::ignore = tls->context.use_certificate_chain(
      boost::asio::buffer(read_file(certificate_path).data), error);
  if (error)
    throw Error(
        fmt::format("{}: this is not a PEM certificate: {}", certificate_path, error.message()));
  std::ignore = tls->context.use_private_key(boost::asio::buffer(read_file(key_path).data),
                                             ssl::context::pem, error);
  if (error || SSL_CTX_check_private_key(tls->context.native_handle()) != 1)
    throw Error(fmt::format(
        "{}: this is not the key of {}. The key must be in PEM format, without a password.",
        key_path, certificate_path));
  return tls;
}

Stream::Stream(Socket& socket) : socket_(socket) {}
Stream::~Stream() = default;

void Stream::accept_tls(TlsContext& context, Done done) {
  tls_ = std::make_unique<Tls>(Tls{{socket_, context.context}});
  tls_->stream.async_handshake(
      ssl::stream_base::server,
      [done = std::move(done)](boost::system::error_code error) { done(error, 0); });
}

void Stream::connect_tls(const std::string& host, Done done) {
  // The connection keeps its own reference to OpenSSL's context.
  TlsContext client(ssl::context::tls_client);
  client.context.set_default_verify_paths();
  client.context.set_verify_mode(ssl::verify_peer);
  tls_ = std::make_unique<Tls>(Tls{{socket_, client.context}});
  SSL* connection = tls_->stream.native_handle();
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(connection), host.c_str()) != 1) {
    if (SSL_set1_host(connection, host.c_str()) != 1)
      throw Error(host + " is not a valid host name");
    SSL_set_tlsext_host_name(connection, host.c_str());
  }
  tls_->stream.async_handshake(
      ssl::stream_base::client,
      [done = std::move(done)](boost::system::error_code error) { done(error, 0); });
}

void Stream::read_tls(boost::asio::mutable_buffer room, Done done) {
  tls_->stream.async_read_some(room, [done = std::move(done)](boost::system::error_code error,
                                                              std::size_t count) {
    // Most peers close without TLS's close_notify. HTTP and websockets detect truncation
    // themselves.
    done(error == ssl::error::stream_truncated ? make_error_code(boost::asio::error::eof) : error,
         count);
  });
}

void Stream::write_tls(Done done) {
  tls_->stream.async_write_some(boost::asio::const_buffer(record_.data(), record_.size()),
                                std::move(done));
}

}  // namespace stackwire
