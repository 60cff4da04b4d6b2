#pragma once

#include "profile/query/report.h"

namespace stackwire {

/// The JSON that `report --json` prints, with the first `top` rows of each list.
std::string report_json(const Report& report, std::size_t top);

}  // namespace stackwire
