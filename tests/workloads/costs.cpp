// A fixed amount of work beside parked threads, which prints how long it took.
// costs cpu|calls|clock|malloc|wakes|exec ROUNDS PARKED_THREADS
#include <fcntl.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <map>
#include <string>
#include <thread>

using std::chrono::steady_clock;

[[gnu::noipa]] void work(int turns) {
  unsigned long value = 1;
  for (int i = 0; i < turns; ++i) {
    value = value * value + 1;
    asm volatile("" : "+r"(value));
  }
}

[[gnu::noipa]] void parked() {
  while (true) pause();
}

[[gnu::noipa]] void only_work(int rounds) {
  for (int i = 0; i < rounds; ++i) work(10'000);
}

[[gnu::noipa]] void system_calls(int rounds) {
  const int null = open("/dev/null", O_WRONLY);
  for (int i = 0; i < rounds * 30; ++i) {
    work(100);
    if (write(null, "x", 1) != 1) std::abort();
  }
}

/// The scheduler checks the thread's slice in `clock`, so that is where it tends to be preempted.
[[gnu::noipa]] void work_and_clock(int rounds) {
  for (int i = 0; i < rounds; ++i) {
    work(10'000);
    std::clock();
  }
}

[[gnu::noipa]] void small_blocks(int rounds) {
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < 1000; ++i) {
      void* block = std::malloc(16 * (1 + i % 16));
      asm volatile("" : "+r"(block));
      std::free(block);
    }
  }
}

/// The work is done by a thread that has been asleep for long.
[[gnu::noipa]] void work_after_sleep(int rounds) {
  std::jthread([rounds] {
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
    only_work(rounds);
  });
}

/// A thread other than the first replaces the program, while others are busy.
void exec_from_thread(int rounds) {
  if (rounds == 0) return;
  for (int i = 0; i < 3; ++i) std::thread(only_work, 1'000'000).detach();
  std::jthread([rounds] {
    only_work(200);
    execl("/proc/self/exe", "costs", "exec", std::to_string(rounds - 1).c_str(), "0", nullptr);
  });
}

int main(int argc, char** argv) {
  const std::map<std::string, void (*)(int)> kinds = {
      {"cpu", only_work},       {"calls", system_calls},     {"clock", work_and_clock},
      {"malloc", small_blocks}, {"wakes", work_after_sleep}, {"exec", exec_from_thread}};
  if (argc != 4) return 2;
  for (int i = 0; i < std::atoi(argv[3]); ++i) std::thread(parked).detach();
  timespec cpu_before{};
  timespec cpu{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu_before);
  const auto start = steady_clock::now();
  kinds.at(argv[1])(std::atoi(argv[2]));
  const std::chrono::duration<double> wall = steady_clock::now() - start;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu);
  std::printf(
      "wall %.4f cpu %.4f euid %u\n", wall.count(),
      double(cpu.tv_sec - cpu_before.tv_sec) + double(cpu.tv_nsec - cpu_before.tv_nsec) / 1e9,
      geteuid());
}
