#pragma once

#include <set>
#include <thread>

#include "profile/base/mutex.h"
#include "server/capture/feed/feed.h"
#include "server/embed/tag_slot.h"

namespace stackwire::embed {

enum class SelfSampler : std::uint8_t { perf, signal };

/// The records of this process, without those of the library's threads. Each sample is matched to
/// its thread's tags within milliseconds, since the thread keeps only its last changes.
class TaggedFeed {
 public:
  struct Entry {
    native::HeldRecord held;
    /// For a sample, its thread's tags. Nothing if the thread's log no longer reaches back to it.
    std::optional<TagWord> tags;
  };
  struct TaggedRecords {
    std::vector<Entry> entries;
    Timestamp until;
    /// How many samples were dropped because too many were waiting to be taken.
    std::uint64_t dropped = 0;
  };

  /// Throws `Error`.
  TaggedFeed(SelfSampler sampler, Duration interval);

  TaggedRecords take();
  [[nodiscard]] native::RecordResolver::Timing timing() const { return feed_->timing(); }

 private:
  void collect();
  bool is_wanted(const native::Record& record) STACKWIRE_REQUIRES(mutex_);

  SelfSampler sampler_;
  int pid_;
  TagHistory history_;
  std::unique_ptr<native::Feed> feed_;
  Mutex mutex_;
  TaggedRecords waiting_ STACKWIRE_GUARDED_BY(mutex_);
  std::size_t waiting_bytes_ STACKWIRE_GUARDED_BY(mutex_) = 0;
  /// Library threads that are sampled although they should not be: a thread inherits the perf event
  /// of the one that starts it, as when the program makes a second `Server`.
  std::set<int> own_threads_ STACKWIRE_GUARDED_BY(mutex_);
  std::jthread collector_;
};

}  // namespace stackwire::embed
