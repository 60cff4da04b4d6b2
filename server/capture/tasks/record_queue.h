#pragma once

#include <exception>
#include <vector>

#include "profile/base/mutex.h"
#include "profile/native/records/records.h"

namespace stackwire::native {

/// A record with its own copy of the bytes that it points into.
struct HeldRecord {
  explicit HeldRecord(Record borrowed);

  Record record;
  std::vector<char> bytes;
  /// For a sample, whether its script frames were read while its thread stood still.
  bool is_inspected = false;
};

/// Records with the same time keep their order.
void sort_by_time(std::vector<HeldRecord>& records);

/// Carries records from one thread to another. If the receiver falls far behind, the frequent kinds
/// of record are dropped and counted.
class RecordQueue {
 public:
  explicit RecordQueue(std::size_t max_bytes) : max_bytes_(max_bytes) {}

  void push(HeldRecord held);
  /// Keeps the exception that is being handled, for `take` to report. It needs no memory.
  void note_failure() noexcept;
  std::vector<HeldRecord> take();

 private:
  std::size_t max_bytes_;
  Mutex mutex_;
  std::vector<HeldRecord> records_ STACKWIRE_GUARDED_BY(mutex_);
  std::size_t bytes_ STACKWIRE_GUARDED_BY(mutex_) = 0;
  std::uint64_t dropped_ STACKWIRE_GUARDED_BY(mutex_) = 0;
  std::exception_ptr failure_ STACKWIRE_GUARDED_BY(mutex_);
};

}  // namespace stackwire::native
