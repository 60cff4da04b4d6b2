#pragma once

#include "profile/query/diff.h"
#include "profile/render/text_table.h"

namespace stackwire {

/// A diff for a terminal, with the first `top` of the functions that changed.
std::string diff_table(const Diff& diff, std::size_t top, const TextStyle& style = {});

/// A diff in GitHub's Markdown, short enough for a comment on a pull request.
std::string diff_markdown(const Diff& diff, std::size_t top);

/// One line that says what grew, and by how much.
std::string regression_text(const Diff& diff, const Regression& regression);

}  // namespace stackwire
