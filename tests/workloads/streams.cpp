// Moves large blocks through a pipe and two sockets, with calls that must move a whole block, until
// its standard input ends. Prints "intact BLOCKS" if every count and every byte was right.
//
// With the argument "stall", only the pipe is used. Its reader stops once it finds the writer
// traced in the middle of a block, prints "stalled", and goes on when the standard input ends.
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <numeric>
#include <sstream>
#include <thread>
#include <vector>

using namespace std::chrono_literals;

constexpr long kBlockBytes = 4 << 20;
constexpr long kPartBytes = 64 << 10;

std::atomic<bool> is_ending = false;
std::atomic<long> blocks = 0;
/// How much of its block the reader had read when it stalled.
std::atomic<long> stalled_at = 0;

/// No two of its words are the same, so a byte that is lost or sent twice shows.
const char* block() {
  static const std::vector<std::uint32_t> words = [] {
    std::vector<std::uint32_t> numbers(kBlockBytes / 4);
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
  }();
  return reinterpret_cast<const char*>(words.data());
}

void expect(bool holds, const char* what) {
  if (holds) return;
  dprintf(STDOUT_FILENO, "corrupt: %s\n", what);
  _exit(1);
}

/// Uses the CPU, so that a sampler takes an interest in the thread.
[[gnu::noipa]] void work() {
  for (const auto end = std::chrono::steady_clock::now() + 2ms;
       std::chrono::steady_clock::now() < end;) {
  }
}

void write_blocks(int file, std::atomic<int>& tid) {
  for (tid = gettid(); !is_ending; work()) {
    const long written = write(file, block(), kBlockBytes);
    int unread = 0;
    ioctl(file, FIONREAD, &unread);
    expect(written == kBlockBytes, written == stalled_at + unread
                                       ? "a write came short, but its count is true"
                                       : "a write came short");
  }
  close(file);
}

bool is_traced_and_blocked(int tid) {
  std::ostringstream status;
  status << std::ifstream("/proc/self/task/" + std::to_string(tid) + "/status").rdbuf();
  return status.str().find("TracerPid:\t0") == std::string::npos &&
         status.str().find("State:\tS") != std::string::npos;
}

void stall_if_traced(int writer, long at) {
  if (is_ending || !is_traced_and_blocked(writer)) return;
  std::this_thread::sleep_for(20ms);
  if (!is_traced_and_blocked(writer)) return;
  stalled_at = at;
  dprintf(STDOUT_FILENO, "stalled\n");
  is_ending.wait(false);
}

void read_parts(int file, const std::atomic<int>* writer_to_stall) {
  std::vector<char> part(kPartBytes);
  for (long at = 0, size = 1; size > 0; at = (at + size) % kBlockBytes) {
    if (writer_to_stall != nullptr && at > 0 && at < kBlockBytes / 2)
      stall_if_traced(*writer_to_stall, at);
    size = read(file, part.data(), std::min(kPartBytes, kBlockBytes - at));
    expect(size > 0 || at == 0, "a stream ended within a block");
    expect(std::memcmp(part.data(), block() + at, size) == 0, "a read has wrong bytes");
    if (at + size == kBlockBytes) ++blocks;
  }
}

void receive_blocks(int file) {
  std::vector<char> room(kBlockBytes);
  for (;; work()) {
    const long size = recv(file, room.data(), kBlockBytes, MSG_WAITALL);
    if (size == 0) return;
    expect(size == kBlockBytes, "a recv came short");
    expect(std::memcmp(room.data(), block(), kBlockBytes) == 0, "a recv has wrong bytes");
    ++blocks;
  }
}

int main(int argc, char** /*argv*/) {
  const bool stalls = argc > 1;
  std::array<std::array<int, 2>, 3> ends{};
  expect(pipe(ends[0].data()) == 0, "there is no pipe");
  for (const int i : {1, 2}) socketpair(AF_UNIX, SOCK_STREAM, 0, ends[i].data());
  std::array<std::atomic<int>, 3> writers{};
  {
    std::vector<std::jthread> threads;
    for (int i = 0; i < (stalls ? 1 : 3); ++i) {
      threads.emplace_back([&, i] { write_blocks(ends[i][1], writers[i]); });
      threads.emplace_back([&, i] {
        i == 2 ? receive_blocks(ends[i][0])
               : read_parts(ends[i][0], stalls ? &writers[i] : nullptr);
      });
    }
    while (std::getchar() != EOF) {
    }
    is_ending = true;
    is_ending.notify_all();
  }
  std::printf("intact %ld\n", blocks.load());
}
