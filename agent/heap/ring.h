#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <ctime>

/// The shared memory through which the allocation samplers of a command's processes talk to
/// stackwire. Any process may die or write nonsense at any moment, so neither side takes a lock,
/// and each checks what it reads. All zeros is the initial state.
namespace stackwire::heap {

/// This environment variable holds "ID:COOKIE": the System V id of the memory, and `Ring::cookie`.
inline constexpr const char* kRingVariable = "STACKWIRE_HEAP_RING";

/// On average, one sample is taken in this many bytes, unless samples come too fast.
inline constexpr std::uint64_t kUsualInterval = std::uint64_t{512} << 10;
/// The interval is doubled at most this many times.
inline constexpr unsigned kMostDoublings = 13;

enum class MessageKind : std::uint8_t {
  allocation,
  mapping,
  release,
  /// The interpreter has freed the block while it shut down.
  release_at_exit,
  unmapping,
  start,
  /// The program defines `malloc` itself, so its calls do not pass through the sampler.
  start_with_own_allocator,
};

struct Message {
  /// Nanoseconds of CLOCK_MONOTONIC.
  std::int64_t time;
  std::uint64_t address;
  std::uint64_t size;
  std::int32_t pid;
  std::atomic<std::uint8_t> state;
  MessageKind kind;
};

/// These are the low bits of a slot's state. The higher bits count how often the slot has been
/// used.
inline constexpr std::uint32_t kEmpty = 0;
inline constexpr std::uint32_t kBeingWritten = 1;
inline constexpr std::uint32_t kReady = 2;
/// The sample is ready, and its thread waits until the state changes.
inline constexpr std::uint32_t kReadyAndWaiting = 3;
inline constexpr std::uint32_t kStateMask = 3;

/// A sampled allocation or mapping, with a copy of its thread's registers and stack.
struct StackSample {
  Message message;
  std::int32_t tid;
  std::uint8_t doublings;
  std::uint32_t stack_bytes;
  user_regs_struct registers;
  std::array<char, 250'000> stack;
};

/// What stackwire asks of one process.
struct Request {
  std::atomic<std::uint8_t> doublings;
  /// Whether a sampled thread must wait while its script frames are read.
  std::atomic<bool> waits;
};

struct Ring {
  static constexpr std::size_t kSamples = 512;
  static constexpr std::size_t kMessages = 65'536;

  std::uint64_t cookie;
  /// Without perf events, a process must still be there when its mappings are read.
  std::atomic<bool> first_sample_waits;
  /// A thread's wait for stackwire has timed out. No other thread waits until stackwire clears this
  /// flag.
  std::atomic<bool> is_stalled;
  /// stackwire sleeps on this futex.
  std::atomic<std::uint32_t> doorbell;
  std::atomic<std::uint32_t> dropped_samples;
  std::atomic<std::uint32_t> dropped_releases;
  /// The next message goes to this index, modulo `kMessages`.
  std::atomic<std::uint32_t> next_message;

  std::array<std::atomic<std::uint32_t>, kSamples> sample_states;
  std::array<Request, 32'768> requests;
  /// The messages that have no stack.
  std::array<Message, kMessages> messages;
  /// A writer takes the first free slot, so that few of their pages become resident.
  std::array<StackSample, kSamples> samples;

  Request& request_of(std::int32_t pid) {
    return requests[static_cast<std::uint32_t>(pid) % requests.size()];
  }
};

/// Returns how many threads it has woken.
inline long wake(std::atomic<std::uint32_t>& futex) {
  return syscall(SYS_futex, &futex, FUTEX_WAKE, 1);
}

/// Returns when the value is no longer `value`, at the latest after `nanoseconds`, or for no
/// reason.
inline void wait_while(std::atomic<std::uint32_t>& futex, std::uint32_t value, long nanoseconds) {
  const timespec timeout{0, nanoseconds};
  syscall(SYS_futex, &futex, FUTEX_WAIT, value, &timeout);
}

}  // namespace stackwire::heap
