#pragma once

#include "profile/query/report.h"
#include "profile/render/text_table.h"

namespace stackwire {

/// What a wait's bar says, such as "lock ledger, held by holder in audit_ledger".
std::string wait_title(const WaitRow& row);

/// All of a report's waits. Idle waits are summed into one row, unless `style.whole` is set.
std::string waits_table(const Report& report, std::size_t top, const TextStyle& style);

/// The waits that are significant for the report's length, and one row for idle waits. A program
/// that has neither run nor had such waits may be hung, so then all its waits are listed.
std::string notable_waits_table(const Report& report, std::size_t top, const TextStyle& style);

std::string stalls_table(const std::vector<Stall>& stalls, std::size_t top, const TextStyle& style);

/// "file:line", or as much of it as is known.
std::string line_place(std::string_view url, std::uint32_t line);

}  // namespace stackwire
