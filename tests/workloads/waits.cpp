// waits ROUNDS|deadlock: threads that wait for a timer, a mutex and a pipe. It prints for how long.
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <mutex>
#include <semaphore>
#include <string_view>
#include <thread>

using namespace std::chrono_literals;
using std::chrono::steady_clock;

std::mutex till;
std::mutex shelf;
std::array<int, 2> receipts;
std::counting_semaphore<> till_is_taken(0);

/// The empty asm statements keep the calls before them from becoming jumps, which leave no frame.
[[gnu::noinline]] void count_coins() {
  // It uses 30 ms of CPU time, so that it has samples on a busy machine too.
  for (const std::clock_t end = std::clock() + CLOCKS_PER_SEC * 30 / 1000; std::clock() < end;) {
    for (int i = 0; i < 200'000; ++i) asm volatile("");
  }
}

[[gnu::noinline]] void take_a_break() {
  std::this_thread::sleep_for(40ms);
  asm volatile("");
}

[[gnu::noinline]] void queue_at_till() {
  till.lock();
  till.unlock();
  asm volatile("");
}

[[gnu::noinline]] void await_receipt() {
  char receipt = 0;
  if (read(receipts[0], &receipt, 1) != 1) std::abort();
}

[[gnu::noinline]] void lock_both(std::mutex& first, std::mutex& second, const char* name) {
  pthread_setname_np(pthread_self(), name);
  const std::scoped_lock outer(first);
  std::this_thread::sleep_for(50ms);
  std::puts("holds one");
  std::fflush(stdout);
  const std::scoped_lock inner(second);
}

/// Each round is `before` and then `wait`, which is timed.
std::jthread worker(const char* name, int rounds, void (*before)(), void (*wait)()) {
  return std::jthread([=] {
    pthread_setname_np(pthread_self(), name);
    std::chrono::duration<double> waited{};
    for (int i = 0; i < rounds; ++i) {
      before();
      const auto start = steady_clock::now();
      wait();
      waited += steady_clock::now() - start;
    }
    std::printf("%s waited %f\n", name, waited.count());
  });
}

void serve_one() {
  {
    const std::scoped_lock lock(till);
    till_is_taken.release();
    count_coins();
  }
  if (write(receipts[1], "r", 1) != 1) std::abort();
}

int main(int argc, char** argv) {
  if (argc != 2 || pipe(receipts.data()) != 0) return 2;
  if (std::string_view(argv[1]) == "deadlock") {
    const std::jthread other([] { lock_both(shelf, till, "stocker"); });
    lock_both(till, shelf, "cashier");
  }
  const int rounds = std::atoi(argv[1]);
  const std::jthread cashier = worker("cashier", rounds, serve_one, take_a_break);
  const std::jthread customer =
      worker("customer", rounds, [] { till_is_taken.acquire(); }, queue_at_till);
  const std::jthread clerk = worker("clerk", rounds, [] {}, await_receipt);
}
