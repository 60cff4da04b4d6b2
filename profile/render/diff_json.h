#pragma once

#include "profile/query/comparison.h"

namespace stackwire {

/// The JSON that `diff --json` prints, with the first `top` functions.
std::string diff_json(const Diff& diff, std::size_t top);
/// A diff with its verdict and its `measures`.
std::string diff_json(const Comparison& comparison, std::size_t top);

}  // namespace stackwire
