#pragma once

#include <optional>
#include <string_view>

#include "profile/model/profile.h"

namespace stackwire {

/// A unit of a file in the terms of the model: one of it is `factor` of `unit`.
struct ScaledUnit {
  Unit unit = Unit::count;
  std::int64_t factor = 1;
};

/// Knows the spellings of pprof's internal/measurement package. Any other unit is a count.
ScaledUnit scaled_unit(std::string_view stated);

/// A unit from its name, such as "seconds" or "ms". Nothing if it is no time.
std::optional<Duration> time_unit(std::string_view name);

}  // namespace stackwire
