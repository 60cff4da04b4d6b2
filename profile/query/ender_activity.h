#pragma once

#include <map>

#include "profile/query/wait_places.h"

namespace stackwire {

/// How long the thread that ended some waits was in each function meanwhile.
class EnderActivity {
 public:
  /// For a lock, only the part of the wait counts in which that thread was seen to hold it.
  void add(const Profile& profile, const Wait& wait, bool is_lock, WaitPlaces& places);
  /// Empty if nothing was observed.
  [[nodiscard]] std::string main_function(const Profile& profile) const;

 private:
  std::map<FunctionId, Duration> time_in_;
};

}  // namespace stackwire
