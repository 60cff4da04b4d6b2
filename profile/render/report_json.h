#pragma once

#include "profile/query/report.h"

namespace stackwire {

/// The report of docs/command-line.md, with the first `top` rows of each list.
std::string report_json(const Report& report, std::size_t top);

}  // namespace stackwire
