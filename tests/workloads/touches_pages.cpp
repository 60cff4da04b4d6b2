// Makes 64 MiB resident in each of several ways, and then exits.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <chrono>
#include <cstddef>
#include <thread>

namespace {

constexpr std::size_t kBytes = 64 << 20;

volatile char* fresh_memory(int advice) {
  // Records of every fault are paused for a quarter of a second after a burst.
  std::this_thread::sleep_for(std::chrono::milliseconds(400));
  void* memory = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(memory, kBytes, advice);
  return static_cast<char*>(memory);
}

[[gnu::noipa]] void write_pages(volatile char* memory) {
  for (std::size_t i = 0; i < kBytes; i += 4096) memory[i] = 1;
}

[[gnu::noipa]] void read_then_write(volatile char* memory) {
  for (std::size_t i = 0; i < kBytes; i += 4096) {
    if (memory[i] == 0) memory[i] = 1;
  }
}

[[gnu::noipa]] int only_read(const volatile char* memory) {
  int sum = 0;
  for (std::size_t i = 0; i < kBytes; i += 4096) sum += memory[i];
  return sum;
}

[[gnu::noipa]] void write_huge_pages(volatile char* memory) {
  for (std::size_t i = 0; i < kBytes; i += 4096) memory[i] = 2;
}

}  // namespace

int main() {
  write_huge_pages(fresh_memory(MADV_HUGEPAGE));
  write_pages(fresh_memory(MADV_NOHUGEPAGE));
  read_then_write(fresh_memory(MADV_NOHUGEPAGE));
  const int sum = only_read(fresh_memory(MADV_NOHUGEPAGE));
  char* buffer = const_cast<char*>(fresh_memory(MADV_NOHUGEPAGE));
  if (read(open("/dev/zero", O_RDONLY), buffer, kBytes) < 0) return 1;
  std::this_thread::sleep_for(std::chrono::milliseconds(400));
  return sum;
}
