#pragma once

#include "profile/query/memory_summary.h"
#include "profile/render/json_writer.h"
#include "profile/render/text_table.h"

namespace stackwire {

/// A table with a row for each of the `top` sites, their total, and resident memory.
std::string memory_table(const MemorySummary& summary, std::size_t top, const TextStyle& style);

OrderedJson memory_json(const MemorySummary& summary, std::size_t top);

}  // namespace stackwire
