#include "server/http/workers.h"

#include <algorithm>
#include <boost/asio/post.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <thread>

namespace stackwire::http {
namespace {

constexpr std::size_t kQuickWorkers = 2;
/// Saving a small recording mostly waits for the disk, so these may outnumber the cores.
constexpr std::size_t kLightWorkers = 4;

/// More than one worker per core would be no faster, and would use more memory.
std::size_t heavy_workers() { return std::clamp(std::thread::hardware_concurrency(), 2U, 8U); }

}  // namespace

Workers::Workers()
    : pools_{asio::thread_pool(kQuickWorkers), asio::thread_pool(kLightWorkers),
             asio::thread_pool(heavy_workers())} {}

// `co_spawn` is avoided, because it queues the completion in the pool again, behind all waiting
// work.
asio::awaitable<void> Workers::run(Effort effort, const std::function<void()>& work) {
  const asio::any_io_executor network = co_await asio::this_coro::executor;
  Wakeup done(network);
  std::exception_ptr failure;
  // A copy of `network`, since this coroutine may have ended by the time that `post` returns.
  asio::post(pools_.at(static_cast<std::size_t>(effort)), [&, network] {
    try {
      work();
    } catch (...) {
      failure = std::current_exception();
    }
    asio::post(network, [&done] { done.raise(); });
  });
  co_await done.wait();
  if (failure) std::rethrow_exception(failure);
}

void Workers::post(Effort effort, void (*work)()) {
  asio::post(pools_.at(static_cast<std::size_t>(effort)), work);
}

void Workers::join() {
  for (asio::thread_pool& pool : pools_) pool.join();
}

void Wakeup::raise() {
  raised_ = true;
  timer_.cancel();
}

asio::awaitable<void> Wakeup::wait(std::optional<Timestamp> until) {
  if (!raised_) {
    using Point = asio::steady_timer::time_point;
    timer_.expires_at(until ? Point(until->time_since_epoch()) : Point::max());
    boost::system::error_code cancelled;
    co_await timer_.async_wait(asio::redirect_error(asio::use_awaitable, cancelled));
  }
  raised_ = false;
}

asio::awaitable<void> wait_for(SourceWait sources) {
  const asio::any_io_executor network = co_await asio::this_coro::executor;
  const auto answered = std::make_shared<Wakeup>(network);
  sources.on_answered([network, watched = std::weak_ptr(answered)] {
    asio::post(network, [watched] {
      if (const auto wakeup = watched.lock()) wakeup->raise();
    });
  });
  co_await answered->wait(sources.deadline());
  sources.on_answered(nullptr);  // A source may answer after the server has gone.
}

}  // namespace stackwire::http
