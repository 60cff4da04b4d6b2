#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "profile/model/profile.h"

// The ids by which a front end names functions and libraries. An id is a hash of what it names, so
// it stays the same while a recording grows, and when that is saved and read again.
namespace stackwire {

/// The `script_id` of a function that only the earlier of two builds has. It gives that function an
/// id of its own, since another function of the later build may have moved to its place.
inline constexpr std::int32_t kOnlyInEarlierBuild = -1;

std::uint64_t function_id(const Function& function);
/// The id of the function's library, or else of its script. It is 0 if there is neither.
std::uint64_t library_id(const Function& function);
/// Combines the id of a sequence with that of one more element.
std::uint64_t chained_id(std::uint64_t start, std::uint64_t last);

/// Sixteen hexadecimal digits.
std::string id_text(std::uint64_t id);
std::optional<std::uint64_t> parse_id(std::string_view text);

/// By `FunctionId`: whether the function's id, or that of its library, is among `ids`.
std::vector<bool> functions_with_ids(const Profile& profile, std::span<const std::uint64_t> ids);

}  // namespace stackwire
