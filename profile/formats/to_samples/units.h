#pragma once

#include <optional>
#include <string_view>

#include "profile/model/profile.h"

namespace stackwire {

/// A file's unit as a multiple of one of the model's units.
struct ScaledUnit {
  Unit unit = Unit::count;
  std::int64_t factor = 1;
};

/// Parses the unit names of pprof's internal/measurement package. Any other unit is a count.
ScaledUnit scaled_unit(std::string_view stated);

/// Parses a unit such as "seconds" or "ms". Returns `nullopt` if it is not a unit of time.
std::optional<Duration> time_unit(std::string_view name);

}  // namespace stackwire
