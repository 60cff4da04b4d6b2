#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace stackwire {

/// The `file:` URL of an absolute path. A relative path stays as it is.
std::string file_url(std::string_view path);

/// The absolute path that a `file:` URL, or an absolute path, names.
std::optional<std::string> path_of_file_url(std::string_view url);

std::string percent_decoded(std::string_view text);

}  // namespace stackwire
