#pragma once

#include <span>

#include "profile/query/wait_rows.h"
#include "profile/render/text_table.h"

namespace stackwire {

/// What a wait's bar says, such as "lock ledger, held by holder in audit_ledger".
std::string wait_title(const WaitRow& row);

std::string waits_table(std::span<const WaitRow> rows, std::size_t top, const TextStyle& style);

/// A table of waits that leaves out idleness, and rows that are under a hundredth of `span`.
std::string notable_waits_table(std::span<const WaitRow> rows, Duration span, std::size_t top,
                                const TextStyle& style);

}  // namespace stackwire
