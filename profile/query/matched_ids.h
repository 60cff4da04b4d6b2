#pragma once

#include <cstdint>
#include <optional>

#include "profile/query/function_matching.h"

namespace stackwire {

/// The row of the function with this id: as a comparison shows it, or else as `after` has it.
std::optional<std::uint32_t> row_with_id(const MatchedFunctions& functions, const Profile& after,
                                         std::uint64_t id);

/// Rewrites the ids in the filters of a comparison, by side, so that each names the same code in
/// its own profile although lines have moved and files have other paths.
void match_ids(const Profile& before, const Profile& after, std::array<Filter, 2>& filters);

}  // namespace stackwire
