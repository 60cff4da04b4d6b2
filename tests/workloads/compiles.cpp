// Behaves as a JIT does: it runs code from anonymous memory, and names it in /tmp/perf-PID.map.
//
//   compiles rewrite SECONDS   names its code before_rewrite, and then writes a shorter map
//   compiles churn SECONDS     runs a new function with a long name every millisecond
#include <sys/mman.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <fstream>
#include <string>
#include <thread>

namespace {

// Counts its argument down to zero, and returns.
#if defined(__x86_64__)
// NOLINTNEXTLINE(modernize-avoid-c-arrays): it is copied as bytes.
constexpr unsigned char kCountDown[] = {0x48, 0xFF, 0xCF, 0x75, 0xFB, 0xC3};
#else
constexpr std::uint32_t kCountDown[] = {0xF1000400, 0x54FFFFE1, 0xD65F03C0};
#endif

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

volatile std::sig_atomic_t terminated = 0;

void run(void* code, Seconds length) {
  for (const auto end = Clock::now() + length; Clock::now() < end;) {
    reinterpret_cast<void (*)(std::uint64_t)>(code)(100'000);
  }
}

void run_for_cpu_time(void* code, Seconds length) {
  const auto ticks = static_cast<std::clock_t>(length.count() * CLOCKS_PER_SEC);
  for (const std::clock_t end = std::clock() + ticks; std::clock() < end;)
    run(code, Seconds(0.001));
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const Seconds length(std::strtod(argv[2], nullptr));
  constexpr int kSlots = 256;
  constexpr int kSlotBytes = 16;
  auto* page = static_cast<char*>(mmap(nullptr, std::size_t{kSlots} * kSlotBytes,
                                       PROT_READ | PROT_WRITE | PROT_EXEC,
                                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  if (page == MAP_FAILED) return 1;
  const auto slot = [page](std::ptrdiff_t number) { return page + number % kSlots * kSlotBytes; };
  for (int i = 0; i < kSlots; ++i) std::memcpy(slot(i), kCountDown, sizeof kCountDown);
  __builtin___clear_cache(page, slot(kSlots - 1) + kSlotBytes);
  void* code = page;

  std::signal(SIGTERM, [](int) { terminated = 1; });  // So that the map is removed.
  const std::string path = "/tmp/perf-" + std::to_string(getpid()) + ".map";
  std::ofstream map(path);
  const auto name_code = [&](const std::string& name) {
    map << code << " 10 " << name << '\n' << std::flush;
  };
  // Samples are named a quarter of a second late, from the map as it is then.
  const auto wait_until_named = [] { std::this_thread::sleep_for(Seconds(0.7)); };
  if (std::string(argv[1]) == "rewrite") {
    for (int line = 0; line < 10'000; ++line) name_code("before_rewrite");
    run_for_cpu_time(code, length / 2);
    wait_until_named();
    map = std::ofstream(path);
    name_code("after_rewrite");
    run_for_cpu_time(code, length / 2);
    wait_until_named();
  } else {
    const auto end = Clock::now() + length;
    for (int version = 0; terminated == 0 && Clock::now() < end; ++version) {
      code = slot(version);
      name_code("compiled_" + std::to_string(version) + std::string(4000, 'x'));
      run(code, Seconds(0.001));
    }
  }
  return std::remove(path.c_str());
}
