#pragma once

#include "profile/query/report.h"
#include "profile/render/calls_text.h"
#include "profile/render/waits_text.h"

namespace stackwire {

/// A report for a terminal, with the first `top` rows of each table.
std::string report_table(const Report& report, std::size_t top, const TextStyle& style = {},
                         const SourceLookup& source_of = {});

/// The busiest threads of a report, and one row for the rest.
std::string thread_table(const Report& report, std::size_t top, const TextStyle& style);

/// The first `top` functions of a report.
std::string function_table(const Report& report, std::size_t top, const TextStyle& style);

}  // namespace stackwire
