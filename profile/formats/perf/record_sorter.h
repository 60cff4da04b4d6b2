#pragma once

#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "profile/formats/perf/record_stream.h"
#include "profile/native/records/records.h"

namespace stackwire::perf {

/// Puts records in time order. perf empties each CPU's ring in turn, and marks the end of each such
/// round: no record is older than the newest one of two rounds before.
class RecordSorter {
 public:
  /// It is called for each record in time order. `next` is the record that will probably follow, or
  /// null. The registers of `next` have been prefetched.
  using Emit = std::function<void(native::Record& record, const native::Record* next)>;

  explicit RecordSorter(Emit emit) : emit_(std::move(emit)) {}

  void add(native::Record&& record, const RecordStream::Entry& entry);
  void end_round();
  void finish();

 private:
  struct Held {
    /// A constructor lets `make_unique` move the record once. It is several hundred bytes.
    Held(native::Record&& taken, std::shared_ptr<const std::string> block, std::size_t size)
        : record(std::move(taken)), owner(std::move(block)), bytes(size) {}

    native::Record record;
    std::shared_ptr<const std::string> owner;
    std::size_t bytes = 0;
  };

  void sort();
  /// Emits the held records up to this time. They must have been sorted.
  void release(Timestamp until);

  Emit emit_;
  std::vector<std::pair<Timestamp, std::unique_ptr<Held>>> held_;
  std::size_t held_bytes_ = 0;
  Timestamp newest_;
  Timestamp newest_before_;
};

}  // namespace stackwire::perf
