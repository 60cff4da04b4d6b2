#pragma once

#include <functional>

#include "profile/query/calls.h"
#include "profile/render/text_table.h"

namespace stackwire {

/// Returns the text of the file with this URL, if it can be had.
using SourceLookup = std::function<std::optional<std::string>(const std::string& url)>;

/// The call tree, the callers and the lines as tables. Shares are of `total`.
std::string calls_text(const CallAnswers& answers, Unit unit, std::int64_t total, std::size_t top,
                       const TextStyle& style, const SourceLookup& source_of);

}  // namespace stackwire
