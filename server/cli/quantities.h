#pragma once

#include "profile/model/time.h"

namespace stackwire::cli {

/// A number that is not negative, then `us`, `ms`, `s`, `m` or `h`. A bare number is seconds.
std::optional<Duration> parse_duration(std::string_view text);

/// A number that is not negative, with or without `%`, as a share: "10%" is 0.1.
std::optional<double> parse_percentage(std::string_view text);

}  // namespace stackwire::cli
