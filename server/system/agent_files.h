#pragma once

#include <string>
#include <string_view>

namespace stackwire {

/// Writes a file that programs are to load, unless it is there already, and returns its path. The
/// file stays, because a program may start children long after stackwire has ended. Only this user
/// can change it. Throws `Error`.
std::string agent_file(std::string_view name, std::string_view bytes);

}  // namespace stackwire
