#pragma once

#include "profile/query/report.h"
#include "profile/render/calls_text.h"
#include "profile/render/waits_text.h"

namespace stackwire {

/// A report for a terminal, with the first `top` rows of each table.
std::string report_table(const Report& report, std::size_t top, const TextStyle& style = {},
                         const SourceLookup& source_of = {});

/// The totals, the other metrics and the peaks. `remark` shares the line of the other metrics.
std::string report_heading(const Report& report, const TextStyle& style,
                           const std::string& remark = "");

/// The busiest threads of a report, and one row for the rest.
std::string thread_table(const Report& report, std::size_t top, const TextStyle& style);

/// The first `top` functions of a report.
std::string first_functions(const Report& report, std::size_t top, const TextStyle& style);
/// The first `top` functions of a report, and a line that says how many more there are.
std::string function_table(const Report& report, std::size_t top, const TextStyle& style);

}  // namespace stackwire
