#include <fmt/core.h>

#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
#include <boost/beast/websocket/rfc6455.hpp>

#include "profile/base/bytes.h"
#include "server/http/exchange/guards.h"
#include "server/http/peer.h"
#include "server/http/upload.h"

namespace stackwire::http {
namespace {

namespace wire = boost::beast::http;
using boost::system::error_code;
using WireResponse = wire::response<wire::buffer_body>;
using WireSerializer = wire::response_serializer<wire::buffer_body>;

/// The limit is high because the page puts function names in its requests, and C++ template names
/// are long.
constexpr std::uint32_t kMaxHeaderBytes = 128 << 10;
constexpr std::uint64_t kMaxBodyBytes = 64 << 10;
constexpr std::size_t kMaxUploadsAtOnce = 4;
/// How long a peer may take over a header, or over each read or write of a body.
constexpr auto kIoTimeout = std::chrono::seconds(30);
constexpr auto kTimeToReadARefusal = std::chrono::seconds(2);
constexpr auto kTryToReadUploadEvery = std::chrono::milliseconds(5);
constexpr std::size_t kReadBytes = 64 << 10;

/// Closes the connection unless this object is destroyed before the timeout.
class Deadline {
 public:
  Deadline(Peer& peer, Duration allowed) : timer_(peer.socket.get_executor(), allowed) {
    timer_.async_wait([watched = std::weak_ptr(alive_), &peer](error_code) {
      if (!watched.expired()) peer.close();
    });
  }

 private:
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
  asio::steady_timer timer_;
};

/// Counts an upload for as long as it is in memory.
class UploadSlot {
 public:
  explicit UploadSlot(std::size_t& uploads) : uploads_(uploads) {
    if (uploads_ >= kMaxUploadsAtOnce) {
      throw Failure(429, fmt::format("{} uploads are in progress, which is the limit.", uploads_));
    }
    ++uploads_;
  }
  UploadSlot(const UploadSlot&) = delete;
  ~UploadSlot() { --uploads_; }

 private:
  std::size_t& uploads_;
};

/// Gives the message the next piece of its body, or none.
void set_piece(WireResponse& message, std::string* piece, bool more) {
  const bool empty = piece == nullptr || piece->empty();
  message.body().data = empty ? nullptr : piece->data();
  message.body().size = empty ? 0 : piece->size();
  message.body().more = more;
}

Request summary_of(const WireRequest& wire_request) {
  const auto header = [&](const char* name) -> std::optional<std::string> {
    const auto found = wire_request.find(name);
    return found == wire_request.end() ? std::nullopt : std::optional<std::string>(found->value());
  };
  Request request = parse_request(wire_request.method_string(), wire_request.target());
  request.host = header("Host");
  request.origin = header("Origin");
  request.fetch_site = header("Sec-Fetch-Site");
  request.upgrade = boost::beast::websocket::is_upgrade(wire_request);
  constexpr std::string_view kBearer = "Bearer ";
  const std::string authorization = header("Authorization").value_or("");
  if (!request.token && boost::beast::iequals(authorization.substr(0, kBearer.size()), kBearer)) {
    request.token = authorization.substr(kBearer.size());
  }
  return request;
}

/// One request and its response.
class Exchange {
 public:
  Exchange(Peer& peer, boost::beast::flat_buffer& buffer) : peer_(peer), buffer_(buffer) {
    parser_.header_limit(kMaxHeaderBytes);
    parser_.body_limit(UINT64_MAX);  // The limit depends on the path.
  }

  /// Returns whether the connection can take another request.
  asio::awaitable<bool> run() {
    error_code error;
    {
      const Deadline deadline(peer_, kIoTimeout);
      co_await wire::async_read_header(peer_.stream, buffer_, parser_,
                                       asio::redirect_error(asio::use_awaitable, error));
    }
    if (error == wire::error::end_of_stream) co_return false;
    if (error) {
      reply_ = Response{error == wire::error::header_limit ? 413U : 400U, error.message()};
    } else {
      request_ = summary_of(parser_.get());
      request_.caller = peer_.caller;
      peer_.service.log(LogLevel::debug, request_.method + ' ' + request_.path);
      auto admission = peer_.routes.admit(request_);
      if (const auto* upgrade = std::get_if<Upgrade>(&admission)) {
        co_await serve_websocket(peer_, parser_.get(), *upgrade);
        co_return false;
      }
      if (const auto* admitted = std::get_if<Admitted>(&admission)) {
        co_await answer(admitted->is_upload);
      } else {
        reply_ = std::get<Response>(std::move(admission));
      }
    }
    keep_alive_ = keep_alive_ && parser_.is_done() && parser_.keep_alive() && !request_.upgrade;
    co_await send(std::get<Response>(reply_));
    if (!parser_.is_done()) co_await linger();
    co_return keep_alive_;
  }

 private:
  /// Sends the part of the message that is ready. The timeout applies to each write, not to the
  /// total.
  asio::awaitable<void> write(WireSerializer& serializer) {
    while (!serializer.is_done()) {
      const Deadline deadline(peer_, kIoTimeout);
      error_code error;
      co_await wire::async_write_some(peer_.stream, serializer,
                                      asio::redirect_error(asio::use_awaitable, error));
      if (error == wire::error::need_buffer) break;
      if (error) throw boost::system::system_error(error);
    }
  }

  asio::awaitable<void> read_body(const BodyLimit& limit, Upload* upload = nullptr) {
    const auto too_large = [&limit] { return Failure(413, limit.refusal); };
    if (parser_.content_length().value_or(0) > limit.bytes) throw too_large();
    parser_.body_limit(limit.bytes);
    if (parser_.is_done()) co_return;
    if (boost::beast::iequals(parser_.get()[wire::field::expect], "100-continue")) {
      WireResponse go_on(wire::status::continue_, 11);
      set_piece(go_on, nullptr, /*more=*/false);
      WireSerializer serializer(go_on);
      co_await write(serializer);
    }
    buffer_.reserve(kReadBytes);
    // Growing the body would briefly need twice the memory. Reserved pages cost nothing until they
    // are used.
    parser_.get().body().reserve(parser_.content_length().value_or(limit.bytes) + Bytes::kPadding);
    while (!parser_.is_done()) {
      const Deadline deadline(peer_, kIoTimeout);
      error_code error;
      co_await wire::async_read_some(peer_.stream, buffer_, parser_,
                                     asio::redirect_error(asio::use_awaitable, error));
      if (error == wire::error::body_limit) throw too_large();
      if (error) throw Failure(400, "The body cannot be read: " + error.message());
      if (upload != nullptr) upload->received(parser_.get().body().size());
    }
    request_.body = std::move(parser_.get().body());
  }

  /// Returns once the body has arrived, and it is this upload's turn to be read.
  asio::awaitable<void> receive(Upload& upload) {
    co_await read_body(peer_.routes.upload_limit(), &upload);
    peer_.say_goodbye = [&upload] { upload.cancel(); };
    for (asio::steady_timer pause(peer_.socket.get_executor()); !upload.try_begin_reading();) {
      pause.expires_after(kTryToReadUploadEvery);
      co_await pause.async_wait(asio::use_awaitable);
    }
  }

  asio::awaitable<void> answer(bool is_upload) {
    std::optional<UploadSlot> slot;
    std::optional<Upload> upload;
    try {
      if (is_upload) {
        slot.emplace(peer_.uploads);
        const auto name = request_.query.find("name");
        upload.emplace(name == request_.query.end() ? "the upload" : name->second,
                       peer_.routes.archive().options().memory_bytes);
        co_await receive(*upload);
      } else {
        const BodyLimit limit = body_limit(kMaxBodyBytes);
        co_await read_body(limit);
      }
      const std::function<void()> handle = [this] { reply_ = peer_.routes.answer(request_); };
      co_await peer_.workers.run(Effort::quick, handle);
      while (const auto* postponed = std::get_if<Postponed>(&reply_)) {
        co_await wait_for(postponed->sources);
        bool cut_short = false;
        if (postponed->pause > Duration{}) cut_short = co_await sleep(postponed->pause);
        const std::function<void()> resume = [&] {
          const budget::Metered metered(upload ? &*upload : nullptr);
          const Postponed taken = std::get<Postponed>(std::move(reply_));
          reply_ = taken.resume(cut_short);
        };
        effort_ = postponed->effort();
        co_await peer_.workers.run(effort_, resume);
      }
    } catch (const std::exception& error) {
      reply_ = error_response(request_, upload && upload->refusal() ? *upload->refusal() : error);
    }
    peer_.say_goodbye = nullptr;
    // The body of a refused upload is freed now, because it no longer counts against the budget.
    std::string().swap(parser_.get().body());
    std::string().swap(request_.body);
  }

  /// Returns whether the sleep ended early, because the client left or the server is stopping.
  asio::awaitable<bool> sleep(Duration length) {
    if (!peer_.socket.is_open()) co_return true;
    const auto timer = std::make_shared<asio::steady_timer>(peer_.socket.get_executor(), length);
    peer_.say_goodbye = [&timer] { timer->cancel(); };
    peer_.socket.async_wait(asio::socket_base::wait_read,
                            [watched = std::weak_ptr(timer), &peer = peer_](error_code error) {
                              const auto waiting = watched.lock();
                              if (waiting && peer.socket.available(error) == 0) waiting->cancel();
                            });
    error_code cancelled;
    co_await timer->async_wait(asio::redirect_error(asio::use_awaitable, cancelled));
    peer_.say_goodbye = nullptr;
    keep_alive_ = false;  // Only closing the socket ends the `async_wait` on it above.
    co_return cancelled.failed();
  }

  [[nodiscard]] WireResponse header_of(const Response& response, bool chunked) const {
    WireResponse message;
    message.result(response.status);
    message.set(wire::field::content_type, response.content_type);
    message.set(wire::field::cache_control, "no-store");
    message.set("X-Content-Type-Options", "nosniff");
    message.set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'");
    message.set("Cross-Origin-Resource-Policy", "same-origin");
    message.set("Referrer-Policy", "same-origin");  // The path may hold the token.
    for (const auto& [name, value] : response.headers) message.set(name, value);
    message.keep_alive(keep_alive_);
    message.chunked(chunked);
    // chrome://inspect cannot read a chunked reply.
    if (!response.stream && response.status != 204) message.content_length(response.body.size());
    return message;
  }

  asio::awaitable<void> send(Response& response) {
    share_with_origin(response, request_, peer_.routes.access());
    const bool chunked = response.stream && parser_.get().version() > 10;
    keep_alive_ = keep_alive_ && (chunked || !response.stream);
    WireResponse message = header_of(response, chunked);
    WireSerializer serializer(message);
    if (request_.method == "HEAD") {
      const Deadline deadline(peer_, kIoTimeout);
      co_await wire::async_write_header(peer_.stream, serializer, asio::use_awaitable);
      co_return;
    }

    // If a writer fails, the connection ends without the last chunk, and the client can tell.
    const std::function<void()> pull = [&response] {
      std::optional<std::string> piece;
      while ((piece = response.stream->next()) && piece->empty()) {
      }
      if (!piece) response.stream.reset();
      response.body = std::move(piece).value_or("");
    };
    while (!serializer.is_done()) {
      if (response.stream) co_await peer_.workers.run(effort_, pull);
      set_piece(message, &response.body, /*more=*/response.stream.has_value());
      co_await write(serializer);
    }
  }

  /// Closing a socket with bytes unread resets it, and the client would never see the refusal. So
  /// the rest of the request is read and dropped for a moment, as RFC 9112, 9.6 advises.
  asio::awaitable<void> linger() {
    const Deadline deadline(peer_, kTimeToReadARefusal);
    peer_.socket.shutdown(asio::socket_base::shutdown_send);
    for (error_code error; !error;) {
      co_await peer_.socket.async_read_some(buffer_.prepare(kReadBytes),
                                            asio::redirect_error(asio::use_awaitable, error));
    }
  }

  Peer& peer_;
  boost::beast::flat_buffer& buffer_;
  wire::request_parser<wire::string_body> parser_;
  Request request_;
  Reply reply_;
  /// The effort of the handler's last step. It also applies to the response's stream, which reads
  /// the same profile.
  Effort effort_ = Effort::quick;
  bool keep_alive_ = true;
};

}  // namespace

asio::awaitable<void> serve_http(Peer& peer, TlsContext* tls) {
  if (tls != nullptr) {
    const Deadline deadline(peer, kIoTimeout);
    const auto shake_hands = [&](auto handler) {
      peer.stream.accept_tls(*tls, Stream::as_done(std::move(handler)));
    };
    co_await asio::async_initiate<decltype(asio::use_awaitable), Stream::Signature>(
        shake_hands, asio::use_awaitable);
  }
  boost::beast::flat_buffer buffer;
  for (bool another = true; another;) {
    Exchange exchange(peer, buffer);
    another = co_await exchange.run();
  }
}

}  // namespace stackwire::http
