#pragma once

#include "profile/query/comparison.h"

namespace stackwire {

/// The diff of docs/command-line.md, with the first `top` functions.
std::string diff_json(const Diff& diff, std::size_t top);
/// A diff with its verdict and its `measures`.
std::string diff_json(const Comparison& comparison, std::size_t top);

}  // namespace stackwire
