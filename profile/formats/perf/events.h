#pragma once

#include "profile/model/builder.h"

namespace stackwire::perf {

/// Whether an event's periods are nanoseconds of CPU time.
bool is_clock_event(std::string_view name);

/// Chooses the event to read: `wanted` if it is given, else a clock, else cycles, else the first.
/// Makes its metric the usual one of `builder`, and warns about the events that are left out.
/// Throws an `Error` that lists the events if none has the wanted name.
std::string choose_event(const std::vector<std::string>& names, std::string_view wanted,
                         ProfileBuilder& builder);

/// Whether two names refer to the same event. A hybrid CPU has an event once for each kind of core.
bool same_event(std::string_view a, std::string_view b);

}  // namespace stackwire::perf
