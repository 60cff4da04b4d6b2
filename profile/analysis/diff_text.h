#pragma once

#include "profile/analysis/diff.h"

namespace stackwire {

/// `diff --json`, with the first `top` functions.
std::string diff_json(const Diff& diff, std::size_t top);

/// The same for a person at a terminal, without the functions that did not change.
std::string diff_table(const Diff& diff, std::size_t top);

}  // namespace stackwire
