#pragma once

#include "profile/model/builder.h"

namespace stackwire::embed {

/// Between two hand-overs, which are a quarter of a second apart.
inline constexpr std::size_t kMaxWaitingMarkers = 25'000;

/// Gets the markers of all threads, for as long as it lives. Thread-safe.
class MarkerInbox {
 public:
  MarkerInbox();
  MarkerInbox(const MarkerInbox&) = delete;
  MarkerInbox& operator=(const MarkerInbox&) = delete;
  ~MarkerInbox();

  /// Gives every inbox a marker of the calling thread that ends now. Without a start, an instant.
  static void post(std::string_view name, std::optional<Timestamp> start);

  /// A thread that the batch lacks is added with this pacing.
  void hand_over(ProfileBuilder& batch, Pacing pacing);

 private:
  struct Posted {
    std::string name;
    TimeRange time;
    int tid;
  };

  std::vector<Posted> posted_;
  std::uint64_t dropped_ = 0;
  MarkerInbox* next_;
};

}  // namespace stackwire::embed
