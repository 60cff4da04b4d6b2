#pragma once

#include <functional>
#include <set>
#include <string>

#include "agent/heap/ring.h"
#include "server/capture/tasks/record_queue.h"

namespace stackwire::native {

/// stackwire's side of the memory that it shares with the preloaded allocation samplers. What it
/// reads there is untrusted. One thread at a time may call `drain`.
class HeapRing {
 public:
  /// A thread that waits in the sampler.
  struct Waiter {
    std::size_t slot = 0;
    std::uint32_t state = 0;
  };
  /// What `release` has found the waiting thread to be doing.
  enum class Release : std::uint8_t {
    woken,
    /// The thread had not gone to sleep yet, as when the reader has taken its CPU.
    still_awake,
    /// The thread had stopped waiting, so what was read of it may be torn.
    gone,
  };
  struct Visitor {
    /// Gets samples, releases and losses. A waiter must be given to `release`.
    std::function<void(HeldRecord, std::optional<Waiter>)> on_record;
    std::function<void(int pid, bool has_own_allocator)> on_start;
  };

  /// Throws `Error`.
  HeapRing();
  HeapRing(const HeapRing&) = delete;
  HeapRing& operator=(const HeapRing&) = delete;
  ~HeapRing();

  /// The value of `heap::kRingVariable`.
  [[nodiscard]] std::string address() const;
  /// Whether the process has the memory attached, as /proc/PID/maps tells.
  [[nodiscard]] bool is_attached(std::string_view maps) const;
  [[nodiscard]] heap::Ring& shared() const { return *ring_; }

  void drain(const Visitor& visitor);
  /// Any thread may call this.
  Release release(Waiter waiter);

 private:
  void drain_samples(const Visitor& visitor);
  /// Returns false if the message is not ready.
  bool take_message(std::uint32_t index, const Visitor& visitor);

  std::uint64_t cookie_;
  int id_;
  heap::Ring* ring_ = nullptr;
  std::uint32_t next_message_ = 0;
  /// The indexes of messages that were still being written when their turn came.
  std::set<std::uint32_t> late_messages_;
  /// Whether each slot has been read, and awaits `release`.
  std::array<std::atomic<bool>, heap::Ring::kSamples> is_lent_{};
};

}  // namespace stackwire::native
