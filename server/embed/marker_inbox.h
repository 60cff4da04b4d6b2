#pragma once

#include "profile/base/mutex.h"
#include "profile/model/builder.h"

namespace stackwire::embed {

/// The most markers that wait for the next `hand_over`, which comes four times a second.
inline constexpr std::size_t kMaxWaitingMarkers = 25'000;

/// Collects the markers that any thread sets while it exists. Each recording source has one.
/// Thread-safe.
class MarkerInbox {
 public:
  MarkerInbox();
  MarkerInbox(const MarkerInbox&) = delete;
  MarkerInbox& operator=(const MarkerInbox&) = delete;
  ~MarkerInbox();

  /// Adds a marker that ends now, for the calling thread, to every inbox. Without `start`, it is an
  /// instant marker.
  static void post(std::string_view name, std::optional<Timestamp> start);

  /// Moves the markers into `batch`. A thread that the batch does not have yet gets `pacing`.
  void hand_over(ProfileBuilder& batch, Pacing pacing);

 private:
  struct Posted {
    std::string name;
    TimeRange time;
    int tid;
  };

  /// Shared by all inboxes. It also guards the list that links them.
  static inline constinit Mutex mutex;
  std::vector<Posted> posted_ STACKWIRE_GUARDED_BY(mutex);
  std::uint64_t dropped_ STACKWIRE_GUARDED_BY(mutex) = 0;
  MarkerInbox* next_ STACKWIRE_GUARDED_BY(mutex);
};

}  // namespace stackwire::embed
