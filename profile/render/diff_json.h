#pragma once

#include "profile/query/diff.h"

namespace stackwire {

/// The diff of docs/command-line.md, with the first `top` functions.
std::string diff_json(const Diff& diff, std::size_t top);

}  // namespace stackwire
