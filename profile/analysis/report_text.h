#pragma once

#include "profile/analysis/report.h"

namespace stackwire {

/// `report --json`, with the first `top` functions.
std::string report_json(const Report& report, std::size_t top);

/// The same for a person at a terminal.
std::string report_table(const Report& report, std::size_t top);

}  // namespace stackwire
