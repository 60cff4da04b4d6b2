#include <boost/asio/co_spawn.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/websocket.hpp>

#include "protocol/connection.h"
#include "server/http/peer.h"
#include "server/sources/dial_in/runtime_connection.h"

namespace stackwire::http {
namespace {

namespace websocket = boost::beast::websocket;

constexpr std::size_t kMaxMessageBytes = std::size_t{4} << 20;
/// With more replies than this waiting, a client's next request is not read.
constexpr std::size_t kMaxBacklog = 16;

/// Parsing a message of this size takes about a millisecond.
constexpr std::size_t kQuickMessageBytes = std::size_t{64} << 10;

/// Moves text between a websocket and a CDP or dial-in connection, which runs on the workers.
class Pump {
 public:
  Pump(Peer& peer, Upgrade upgrade)
      : peer_(peer),
        socket_(peer.stream),
        reader_turn_(peer.socket.get_executor()),
        writer_turn_(peer.socket.get_executor()),
        to_write_(peer.socket.get_executor()),
        written_(peer.socket.get_executor()) {
    // chrome://inspect stalls once it gets a fragmented message or a ping (RFC 6455, 5.4
    // and 5.5.2).
    socket_.auto_fragment(false);
    socket_.set_option(websocket::stream_base::timeout{
        std::chrono::seconds(30), websocket::stream_base::none(), /*keep_alive_pings=*/false});
    socket_.read_message_max(upgrade.dials_in ? dial_in::kMaxMessageBytes : kMaxMessageBytes);
    if (!upgrade.dials_in) {
      client_.emplace(peer.service, upgrade.target);
      return;
    }
    // `this` outlives the posted handler, because `run` returns only after the runtime's connection
    // is destroyed, and learns of that through the same queue.
    runtime_.emplace(peer.runtimes, [this, network = socket_.get_executor()] {
      asio::post(network, [this] { to_write_.raise(); });
    });
  }

  asio::awaitable<void> run(const WireRequest& upgrade) {
    co_await socket_.async_accept(upgrade, asio::use_awaitable);
    peer_.say_goodbye = [this] { end_writing(); };
    asio::co_spawn(socket_.get_executor(), write_messages(), [this](const std::exception_ptr&) {
      peer_.close();
      writing_ = false;
      written_.raise();
    });
    co_await read_messages();

    peer_.say_goodbye = nullptr;
    end_writing();
    peer_.close();
    while (writing_) co_await written_.wait();

    std::optional<DeferredWork> work;
    const std::function<void()> close = [&] {
      if (client_) work = client_->close();
      runtime_.reset();
    };
    co_await on_worker(reader_turn_, Effort::quick, close);
    if (work) co_await complete(*work);
  }

 private:
  /// Runs work on the connection. It is not thread-safe, so the reading and writing coroutines take
  /// turns.
  asio::awaitable<void> on_worker(Wakeup& own_turn, Effort effort,
                                  const std::function<void()>& work) {
    while (in_use_) co_await own_turn.wait();
    in_use_ = true;
    std::exception_ptr failure;
    try {
      co_await peer_.workers.run(effort, work);
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
    in_use_ = false;
    reader_turn_.raise();
    writer_turn_.raise();
    if (failure) std::rethrow_exception(failure);
  }

  /// Earlier replies are still written while the sources are waited for.
  asio::awaitable<void> complete(const DeferredWork& work) {
    co_await wait_for(work.sources);
    co_await on_worker(reader_turn_, work.effort(), work.run);
  }

  /// The number of messages waiting to be sent. For a CDP client, it may be read only while no
  /// worker uses the connection.
  asio::awaitable<std::size_t> backlog() {
    while (in_use_) co_await reader_turn_.wait();
    co_return client_ ? client_->backlog() : runtime_->backlog();
  }

  void end_writing() {
    ending_ = true;
    to_write_.raise();
  }

  asio::awaitable<void> read_messages() {
    boost::beast::flat_buffer buffer;
    std::optional<DeferredWork> work;
    const std::function<void()> receive = [&] {
      const std::string_view text(static_cast<const char*>(buffer.data().data()), buffer.size());
      if (client_) work = client_->receive(text);
      if (runtime_) runtime_->receive(text);
    };
    try {
      for (;; buffer.clear()) {
        co_await socket_.async_read(buffer, asio::use_awaitable);
        const Effort effort =
            buffer.size() < kQuickMessageBytes ? Effort::quick : effort_for(buffer.size());
        co_await on_worker(reader_turn_, effort, receive);
        if (work) co_await complete(*work);
        work.reset();
        to_write_.raise();
        while (writing_) {
          const std::size_t waiting = co_await backlog();
          if (waiting <= kMaxBacklog || !writing_) break;
          co_await written_.wait();
        }
        while (writing_ && runtime_ && monotonic_now() < runtime_->ready_at()) {
          co_await written_.wait(runtime_->ready_at());
        }
      }
    } catch (const boost::system::system_error& error) {
      if (runtime_ && error.code() == websocket::error::closed) runtime_->note_goodbye();
      const bool too_big = error.code() == websocket::error::message_too_big;
      peer_.service.log(too_big ? LogLevel::warning : LogLevel::debug,
                        "a client left: " + error.code().message());
    } catch (const std::exception& error) {
      peer_.service.log(LogLevel::debug, std::string("a client left: ") + error.what());
    }
  }

  /// A message is made only when the last one is sent, so a slow client costs one message of
  /// memory.
  asio::awaitable<void> write_messages() {
    std::optional<std::string> message;
    std::optional<Timestamp> due;
    const std::function<void()> pull = [&] {
      message = client_ ? client_->next_message() : runtime_->next_message();
      if (client_) due = client_->next_due();
    };
    while (!ending_) {
      while (in_use_) co_await writer_turn_.wait();
      const Effort effort = client_ ? client_->effort_of_next_message() : Effort::quick;
      co_await on_worker(writer_turn_, effort, pull);
      written_.raise();
      if (message) {
        co_await socket_.async_write(asio::buffer(*message), asio::use_awaitable);
      } else {
        co_await to_write_.wait(due);
      }
    }
    co_await socket_.async_close(websocket::close_code::going_away, asio::use_awaitable);
  }

  Peer& peer_;
  websocket::stream<Stream&, /*deflateSupported=*/false> socket_;
  /// Exactly one of `client_` and `runtime_` is set.
  std::optional<cdp::Connection> client_;
  std::optional<dial_in::RuntimeConnection> runtime_;
  /// Whether a worker is using that connection.
  bool in_use_ = false;
  Wakeup reader_turn_;
  Wakeup writer_turn_;
  Wakeup to_write_;
  Wakeup written_;
  bool writing_ = true;
  bool ending_ = false;
};

}  // namespace

asio::awaitable<void> serve_websocket(Peer& peer, const WireRequest& request, Upgrade upgrade) {
  Pump pump(peer, upgrade);
  co_await pump.run(request);
}

}  // namespace stackwire::http
