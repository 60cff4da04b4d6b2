#pragma once

#include <string>
#include <string_view>

namespace stackwire {

/// `text` with DEL, C1 controls and bidirectional controls written as `\uXXXX`. Line breaks and
/// colours stay, and JSON keeps its meaning, since it can have such characters only in strings.
std::string with_unicode_controls_escaped(std::string_view text);

}  // namespace stackwire
