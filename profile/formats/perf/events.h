#pragma once

#include "profile/model/builder.h"

namespace stackwire::perf {

/// Whether an event's periods are nanoseconds of CPU time.
bool is_clock_event(std::string_view name);

/// Which of a recording's events to read: the one that is `wanted`, else a clock, else cycles, else
/// the first. Makes its metric the usual one of `builder`. Warns of those left out. Throws `Error`,
/// listing them, if none has the wanted name.
std::string choose_event(const std::vector<std::string>& names, std::string_view wanted,
                         ProfileBuilder& builder);

/// Whether two names are one event. A CPU with two kinds of core has it once for each.
bool same_event(std::string_view a, std::string_view b);

}  // namespace stackwire::perf
