#pragma once

// Finds the functions that match a user's pattern or search.

#include <string>
#include <string_view>
#include <vector>

#include "profile/model/profile.h"

namespace stackwire {

/// Marks, by `FunctionId`, the functions whose name or library matches a `Filter`'s regular
/// expression. An empty pattern matches nothing, and a malformed one throws `Error`.
std::vector<bool> functions_named(const Profile& profile, const std::string& pattern);
std::vector<bool> functions_in_library(const Profile& profile, const std::string& pattern);

/// Whether `search`, with surrounding blanks removed, occurs in the name of the function, its file
/// or its library, ignoring ASCII case. An empty search matches every function.
bool is_found_by(const Function& function, std::string_view search);

}  // namespace stackwire
