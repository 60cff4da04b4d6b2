#pragma once

#include <array>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <functional>
#include <optional>

#include "protocol/recording/deferred_work.h"

/// Lets the network thread's coroutines run work and wait without blocking that thread.
namespace stackwire::http {

namespace asio = boost::asio;

/// The threads that run handlers and writers. Each `Effort` has its own threads and its own queue,
/// so that work never queues behind work of a longer kind.
class Workers {
 public:
  Workers();

  /// Rethrows what `work` throws.
  asio::awaitable<void> run(Effort effort, const std::function<void()>& work);
  /// Runs work in the background, without waiting for it.
  void post(Effort effort, void (*work)());
  /// Returns when all work is done.
  void join();

 private:
  /// One pool for each `Effort`.
  std::array<asio::thread_pool, 3> pools_;
};

/// Lets one coroutine of the network thread wake another. If none is waiting, the next wait returns
/// at once.
class Wakeup {
 public:
  explicit Wakeup(const asio::any_io_executor& executor) : timer_(executor) {}

  void raise();
  asio::awaitable<void> wait(std::optional<Timestamp> until = std::nullopt);

 private:
  asio::steady_timer timer_;
  bool raised_ = false;
};

/// Resumes when the sources have answered, or at their deadline.
asio::awaitable<void> wait_for(SourceWait sources);

}  // namespace stackwire::http
