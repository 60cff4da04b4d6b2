#pragma once

#include <string>
#include <string_view>

namespace stackwire::cli {

/// The end of a command's --help. With no command, that of the program's.
std::string examples_of(std::string_view command);

}  // namespace stackwire::cli
