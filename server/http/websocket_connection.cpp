#include <boost/asio/co_spawn.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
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

/// Lets one coroutine of the network thread wait for another. A signal is never missed.
class Signal {
 public:
  explicit Signal(const asio::any_io_executor& executor) : timer_(executor) {}

  void raise() {
    raised_ = true;
    timer_.cancel();
  }

  asio::awaitable<void> wait(std::optional<Timestamp> until = std::nullopt) {
    if (!raised_) {
      using Point = asio::steady_timer::time_point;
      timer_.expires_at(until ? Point(until->time_since_epoch()) : Point::max());
      boost::system::error_code cancelled;
      co_await timer_.async_wait(asio::redirect_error(asio::use_awaitable, cancelled));
    }
    raised_ = false;
  }

 private:
  asio::steady_timer timer_;
  bool raised_ = false;
};

/// Moves text between a websocket and a CDP or dial-in connection, which runs on the workers.
class Pump {
 public:
  Pump(Peer& peer, Upgrade upgrade)
      : peer_(peer),
        socket_(peer.socket),
        strand_(asio::make_strand(peer.workers)),
        to_write_(peer.socket.get_executor()),
        written_(peer.socket.get_executor()) {
    // chrome://inspect stalls after a fragment or a ping.
    socket_.auto_fragment(false);
    socket_.set_option(websocket::stream_base::timeout{
        std::chrono::seconds(30), websocket::stream_base::none(), /*keep_alive_pings=*/false});
    socket_.read_message_max(upgrade.dials_in ? dial_in::kMaxMessageBytes : kMaxMessageBytes);
    if (!upgrade.dials_in) {
      client_.emplace(peer.service, upgrade.target);
      return;
    }
    // What this posts is run before `run` learns, by the same queue, that the connection is gone.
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
    const std::function<void()> end_recordings = [this] {
      client_.reset();
      runtime_.reset();
    };
    co_await on_worker(end_recordings);
  }

 private:
  asio::awaitable<void> on_worker(const std::function<void()>& work) {
    return asio::co_spawn(strand_, as_coroutine(work), asio::use_awaitable);
  }

  void note_backlog() { backlog_ = client_ ? client_->backlog() : runtime_->backlog(); }

  void end_writing() {
    ending_ = true;
    to_write_.raise();
  }

  asio::awaitable<void> read_messages() {
    boost::beast::flat_buffer buffer;
    const std::function<void()> receive = [&] {
      const std::string_view text(static_cast<const char*>(buffer.data().data()), buffer.size());
      client_ ? client_->receive(text) : runtime_->receive(text);
      note_backlog();
    };
    try {
      for (;; buffer.clear()) {
        co_await socket_.async_read(buffer, asio::use_awaitable);
        co_await on_worker(receive);
        to_write_.raise();
        while (writing_ && backlog_ > kMaxBacklog) co_await written_.wait();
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

  /// Pulls, and does not queue: a slow client holds one message of memory.
  asio::awaitable<void> write_messages() {
    std::optional<std::string> message;
    std::optional<Timestamp> due;
    const std::function<void()> pull = [&] {
      message = client_ ? client_->next_message() : runtime_->next_message();
      if (client_) due = client_->next_due();
      note_backlog();
    };
    while (!ending_) {
      co_await on_worker(pull);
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
  websocket::stream<asio::ip::tcp::socket&, /*deflateSupported=*/false> socket_;
  asio::strand<asio::thread_pool::executor_type> strand_;
  /// One of these two is set.
  std::optional<cdp::Connection> client_;
  std::optional<dial_in::RuntimeConnection> runtime_;
  std::atomic<std::size_t> backlog_ = 0;
  Signal to_write_;
  Signal written_;
  bool writing_ = true;
  bool ending_ = false;
};

}  // namespace

asio::awaitable<void> serve_websocket(Peer& peer, const WireRequest& request, Upgrade upgrade) {
  Pump pump(peer, upgrade);
  co_await pump.run(request);
}

}  // namespace stackwire::http
