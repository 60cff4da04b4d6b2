#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>

#include "profile/base/mutex.h"
#include "profile/native/resolve/stack_walker.h"

namespace stackwire::perf {

/// Passes records to a second thread in order, so that stacks are symbolized while later ones are
/// unwound. A stack is sent as its difference from the previous stack of its thread. That keeps the
/// queue small during the tens of milliseconds that reading a library's debug information takes.
class NamingThread {
 public:
  /// A sample comes with its stack, and has only its thread, time, period and CPU.
  using Receiver = std::function<void(const native::Record&, const native::WalkedStack*)>;

  explicit NamingThread(Receiver receive);
  NamingThread(const NamingThread&) = delete;
  NamingThread& operator=(const NamingThread&) = delete;
  /// Drops what has not been received.
  ~NamingThread();

  /// The functions below rethrow what the receiver has thrown. `add` is not for samples.
  void add(native::Record record);
  void add_sample(const native::Record& record, const native::WalkedStack& stack);
  /// Sends what has been added, without waiting for a full batch.
  void flush();
  /// Waits until everything has been received.
  void finish();

 private:
  struct PackedSample {
    Timestamp time;
    std::uint64_t period = 0;
    std::int32_t pid = 0;
    std::int32_t tid = 0;
    std::optional<std::uint32_t> cpu;
    /// How many of `Parcel::records` come before it.
    std::uint16_t records_before = 0;
    /// A perf record is smaller than 64 KiB, so these counts cannot overflow.
    std::uint16_t kernel_frames = 0;
    std::uint32_t new_frames = 0;
    std::uint32_t kept_frames = 0;
    bool truncated = false;
    bool repaired = false;
  };

  struct Parcel {
    std::vector<native::Record> records;
    std::vector<PackedSample> samples;
    /// For each sample, its kernel frames and then its new user frames.
    std::vector<native::ProcessAddress> addresses;
  };

  /// The user frames of the last sample, outermost first, by the low bits of the thread id.
  using LastFrames = std::array<std::vector<native::ProcessAddress>, 256>;

  void flush_if_full();
  void close();
  void receive_all(const Receiver& receive);
  std::optional<Parcel> next_parcel();

  Parcel filling_;
  LastFrames last_sent_;

  Mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Parcel> queue_ STACKWIRE_GUARDED_BY(mutex_);
  /// Whether either thread has stopped.
  bool is_closed_ STACKWIRE_GUARDED_BY(mutex_) = false;
  std::future<void> receiving_;
};

}  // namespace stackwire::perf
