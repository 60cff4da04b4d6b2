#pragma once

#include "agent/heap/ring.h"

/// The program's side of the ring.
namespace stackwire::heap {

inline std::int64_t now() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

inline void ring_doorbell(Ring& ring) {
  ring.doorbell.fetch_add(1);
  wake(ring.doorbell);
}

inline void fill(Message& message, MessageKind kind, std::uint64_t address, std::uint64_t size) {
  message.time = now();
  message.address = address;
  message.size = size;
  message.pid = getpid();
  message.kind = kind;
}

inline void send(Ring& ring, MessageKind kind, std::uint64_t address, std::uint64_t size = 0) {
  // A process that died while it wrote leaves its place taken, so a few are tried.
  constexpr int kTries = 4;
  for (int i = 0; i < kTries; ++i) {
    const std::uint32_t index = ring.next_message.fetch_add(1) % Ring::kMessages;
    Message& message = ring.messages[index];
    std::uint8_t state = kEmpty;
    if (!message.state.compare_exchange_strong(state, kBeingWritten)) continue;
    fill(message, kind, address, size);
    message.state.store(kReady, std::memory_order_release);
    if (index % (Ring::kMessages / 8) == 0) ring_doorbell(ring);
    return;
  }
  ring.dropped_releases.fetch_add(1);
}

/// Takes the first free slot for a sample. Returns `Ring::kSamples` if there is none.
inline std::size_t claim_slot(Ring& ring) {
  std::size_t slot = 0;
  for (; slot < Ring::kSamples; ++slot) {
    std::uint32_t state = ring.sample_states[slot].load(std::memory_order_relaxed);
    if ((state & kStateMask) == kEmpty &&
        ring.sample_states[slot].compare_exchange_strong(state, state | kBeingWritten))
      break;
  }
  return slot;
}

/// Hands a claimed slot to stackwire. With `waits`, it returns once stackwire has read the thread's
/// frames, or has failed to answer for a tenth of a second.
inline void publish_slot(Ring& ring, std::size_t slot, bool waits) {
  constexpr std::int64_t kLongestWait = 100'000'000;
  constexpr std::size_t kSlotsBetweenCalls = 32;
  std::atomic<std::uint32_t>& state = ring.sample_states[slot];
  const std::uint32_t use = state.load(std::memory_order_relaxed) & ~kStateMask;
  if (!waits || ring.is_stalled.load(std::memory_order_relaxed)) {
    state.store(use | kReady, std::memory_order_release);
    if ((slot + 1) % kSlotsBetweenCalls == 0) ring_doorbell(ring);
    return;
  }
  std::uint32_t waiting = use | kReadyAndWaiting;
  state.store(waiting, std::memory_order_release);
  ring_doorbell(ring);
  const std::int64_t deadline = now() + kLongestWait;
  for (std::int64_t left = kLongestWait; left > 0 && state.load() == waiting;
       left = deadline - now()) {
    wait_while(state, waiting, left);
  }
  if (state.compare_exchange_strong(waiting, use | kReady)) ring.is_stalled.store(true);
}

}  // namespace stackwire::heap
