#pragma once

#include <set>
#include <thread>

#include "profile/base/mutex.h"
#include "server/capture/capture.h"
#include "server/embed/tag_slot.h"

namespace stackwire::embed {

/// The records of this process, without those of the library's threads. Each sample is matched to
/// its thread's tags within milliseconds, since the thread keeps only its last changes.
class TaggedCapture {
 public:
  struct Entry {
    native::HeldRecord held;
    /// For a sample, its thread's tags. Nothing if the thread's log no longer reaches back to it.
    std::optional<TagWord> tags;
  };
  struct TaggedRecords {
    std::vector<Entry> entries;
    Timestamp until;
    /// The exception, if any, that was thrown while records were being collected.
    std::exception_ptr failure;
    /// How many samples were dropped because too many were waiting to be taken.
    std::uint64_t dropped = 0;
  };

  static native::CapturePlan plan(SamplerKind sampler, std::optional<Duration> interval);

  /// Throws `Error`.
  explicit TaggedCapture(const native::CapturePlan& plan);

  TaggedRecords take();

 private:
  void collect();
  bool is_wanted(const native::Record& record) STACKWIRE_REQUIRES(mutex_);

  SamplerKind sampler_;
  int pid_;
  TagHistory history_;
  native::Capture capture_;
  Mutex mutex_;
  TaggedRecords waiting_ STACKWIRE_GUARDED_BY(mutex_);
  std::size_t waiting_bytes_ STACKWIRE_GUARDED_BY(mutex_) = 0;
  /// Library threads that are sampled although they should not be: a thread inherits the perf event
  /// of the one that starts it, as when the program makes a second `Server`.
  std::set<int> own_threads_ STACKWIRE_GUARDED_BY(mutex_);
  std::jthread collector_;
};

}  // namespace stackwire::embed
