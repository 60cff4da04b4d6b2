#pragma once

#include <string>
#include <string_view>

namespace stackwire::native {

/// The argument of a command that says what it works on, such as a compiler's source file or an
/// interpreter's script. `command_line` has a zero byte after each word. Empty if there is none.
std::string subject_in(std::string_view command_line);

}  // namespace stackwire::native
