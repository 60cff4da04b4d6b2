#pragma once

#include <atomic>
#include <memory>

#include "profile/native/records/perf_record.h"
#include "server/capture/tasks/record_queue.h"
#include "server/system/descriptor.h"

namespace stackwire::native {

/// The buffer into which the kernel writes one CPU's records. Any thread may empty it, which only
/// copies the records to a queue.
class PerfRing {
 public:
  /// `bytes` is a power of two. Null if the kernel will not lock that much memory.
  static std::shared_ptr<PerfRing> map(Descriptor event, int cpu, std::size_t bytes,
                                       const RecordLayout& layout);

  [[nodiscard]] int cpu() const { return cpu_; }
  [[nodiscard]] std::size_t size() const { return data_.size(); }
  /// The event that others send their records to, and that `poll` waits on.
  [[nodiscard]] int descriptor() const { return event_.get(); }

  /// Moves the new records to `copies`, and gives their room back to the kernel.
  void copy();
  /// Moves the new records to `copies`, but returns the latest sample instead if its thread has not
  /// blocked since.
  std::optional<HeldRecord> copy_all_but_last_sample();
  /// How many ticks have been copied so far.
  [[nodiscard]] std::uint64_t samples() const { return samples_; }
  RecordQueue& copies() { return copies_; }

 private:
  Descriptor event_;
  int cpu_ = 0;
  RecordLayout layout_;
  std::shared_ptr<void> memory_;
  std::string_view data_;
  RecordQueue copies_{std::size_t{64} << 20};
  std::atomic<std::uint64_t> samples_ = 0;
  /// This mutex also guards the position up to which the ring has been read.
  Mutex mutex_;
  std::string wrapped_ STACKWIRE_GUARDED_BY(mutex_);
};

}  // namespace stackwire::native
