#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>

namespace stackwire {

/// The user who started this process with sudo. Anyone can set the variable that names them, so it
/// counts only for root.
std::optional<uid_t> sudo_user();

/// Describes a user, for example "nobody (uid 65534)".
std::string user_text(uid_t user);
/// The name of a user in the text of /etc/passwd. It is empty if the user is not there.
std::string_view user_name_in(std::string_view passwd, uid_t user);

}  // namespace stackwire
