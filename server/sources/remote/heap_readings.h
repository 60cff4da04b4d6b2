#pragma once

#include <algorithm>
#include <optional>

#include "profile/base/time.h"

namespace stackwire::remote {

/// Schedules heap readings for runtimes in which each reading pauses the program for a full
/// collection.
class HeapReadings {
 public:
  /// Call it at each poll of the source. Returns whether a reading is due.
  bool poll() {
    last_poll_ = monotonic_now();
    if (!first_poll_) {
      first_poll_ = last_poll_;
      // The first reading must lie in the recording, which begins once all its sources have
      // started.
      next_ = last_poll_ + std::chrono::milliseconds(500);
    }
    return unanswered_ == 0 && last_poll_ >= next_;
  }

  /// Call this when a reading is requested. Returns the reading's timestamp, which is that of the
  /// last poll, when the recording was certainly still open.
  Timestamp ask() {
    ++unanswered_;
    asked_ = monotonic_now();
    return first_poll_ ? last_poll_ : asked_;
  }

  /// Readings take about 2% of the time, and come between once a second and once a minute.
  void answered() {
    using std::chrono::seconds;
    --unanswered_;
    next_ = asked_ + std::clamp<Duration>((monotonic_now() - asked_) * 50, seconds(1), seconds(60));
  }

  [[nodiscard]] std::optional<Timestamp> first_poll() const { return first_poll_; }

 private:
  std::optional<Timestamp> first_poll_;
  Timestamp last_poll_;
  Timestamp asked_;
  Timestamp next_;
  int unanswered_ = 0;
};

}  // namespace stackwire::remote
