#pragma once

// Which functions the words of a user mean.

#include <string>
#include <string_view>
#include <vector>

#include "profile/model/profile.h"

namespace stackwire {

/// By `FunctionId`, for the regular expressions of a `Filter`. An empty one matches nothing. Both
/// throw `Error` over a malformed one.
std::vector<bool> functions_named(const Profile& profile, const std::string& pattern);
std::vector<bool> functions_in_library(const Profile& profile, const std::string& pattern);

/// Whether `search`, without blanks around it, is in the function's name or in the name of its file
/// or library, in either case of ASCII. An empty search finds every function.
bool is_found_by(const Function& function, std::string_view search);

}  // namespace stackwire
