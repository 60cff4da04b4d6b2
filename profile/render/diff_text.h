#pragma once

#include "profile/query/comparison.h"
#include "profile/render/text_table.h"

namespace stackwire {

/// A comparison for a terminal, with the first `top` of the functions that changed.
std::string diff_table(const Comparison& comparison, std::size_t top, const TextStyle& style = {});

/// A comparison in GitHub's Markdown, short enough for a comment on a pull request.
std::string diff_markdown(const Comparison& comparison, std::size_t top);

/// One line that says which measures grew by more than the limit. There must be one.
std::string regression_text(const Assessment& assessment);

}  // namespace stackwire
