#pragma once

#include "profile/query/report.h"
#include "profile/render/text_table.h"

namespace stackwire {

/// What a wait's bar says, such as "lock ledger, held by holder in audit_ledger".
std::string wait_title(const WaitRow& row);

/// All of a report's waits. Idleness is one row, unless the style leaves everything whole.
std::string waits_table(const Report& report, std::size_t top, const TextStyle& style);

/// The waits that matter beside the report's length, and a row for idleness. If a program has
/// neither run nor had such waits, it may hang, and then all are listed.
std::string notable_waits_table(const Report& report, std::size_t top, const TextStyle& style);

std::string stalls_table(const std::vector<Stall>& stalls, std::size_t top, const TextStyle& style);

/// "file:line", or as much of it as is known.
std::string line_place(std::string_view url, std::uint32_t line);

}  // namespace stackwire
