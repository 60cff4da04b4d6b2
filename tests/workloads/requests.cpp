// requests: after a start-up, its main thread computes for ever. On the same CPU, a thread for each
// short request preempts it, and leaks memory.
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <ctime>
#include <thread>
#include <vector>

using namespace std::chrono_literals;

[[gnu::noinline]] std::chrono::nanoseconds thread_cpu_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

/// A request has the same share of the CPU on any machine. The asm statements keep the compiler
/// from dropping the loops, or merging the functions.
[[gnu::noinline]] void handle_request() {
  while (thread_cpu_time() < 1500us) {
    for (int i = 0; i < 200'000; ++i) asm volatile("nop");
    for (int i = 0; i < 200'000; ++i) asm volatile("nop; nop");
  }
}

[[gnu::noinline]] void load_settings() {
  for (int i = 0; i < 100'000'000; ++i) asm volatile("nop; nop; nop");
}

[[gnu::noinline]] void solve() {
  for (int i = 0; i < 1'000'000; ++i) asm volatile("");
}

void accept_requests() {
  constexpr std::size_t kMostLeaked = 400;
  pthread_setname_np(pthread_self(), "acceptor");
  std::vector<std::vector<char>> leaked;
  while (true) {
    std::this_thread::sleep_for(20ms);
    std::thread(handle_request).join();
    if (leaked.size() == kMostLeaked) leaked.clear();
    leaked.emplace_back(std::size_t{256} << 10, 1);
  }
}

int main() {
  cpu_set_t one_cpu;
  CPU_ZERO(&one_cpu);
  CPU_SET(sched_getcpu(), &one_cpu);
  sched_setaffinity(0, sizeof one_cpu, &one_cpu);
  load_settings();
  std::printf("started as %d\n", getpid());
  std::fflush(stdout);
  const std::thread acceptor(accept_requests);
  while (true) solve();
}
