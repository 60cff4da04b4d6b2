#pragma once

#include <string>
#include <string_view>

namespace stackwire::native {

/// Returns what distinguishes a process from others with the same name: the title that it has given
/// itself, an interpreter's script, or a compiler's source file. Other arguments are left out,
/// since they may be secrets. `command_line` has a zero byte after each word. The result is empty
/// if nothing does.
std::string subject_in(std::string_view command_line);

}  // namespace stackwire::native
