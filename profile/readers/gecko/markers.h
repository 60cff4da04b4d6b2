#pragma once

#include "profile/readers/gecko/table.h"

namespace stackwire::gecko {

/// A marker, with its times in the milliseconds of its process.
struct TimedMarker {
  std::string_view name;
  std::string_view track;
  double start = 0;
  double end = 0;
};

/// The user timings and collections of a thread. Firefox has hundreds of other kinds.
std::vector<TimedMarker> kept_markers(const Table& markers,
                                      const std::vector<std::string_view>& strings);

}  // namespace stackwire::gecko
