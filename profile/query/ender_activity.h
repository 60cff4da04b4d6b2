#pragma once

#include <map>

#include "profile/query/wait_places.h"

namespace stackwire {

/// Measures what the thread that ended a wait was doing during it: its time in each function.
class EnderActivity {
 public:
  /// For a lock, only the part of the wait counts in which that thread was seen to hold it.
  void add(const Profile& profile, const Wait& wait, bool is_lock, WaitPlaces& places);
  /// The function with the most time, or an empty string if nothing was observed.
  [[nodiscard]] std::string main_function(const Profile& profile) const;

 private:
  std::map<FunctionId, Duration> time_in_;
};

}  // namespace stackwire
