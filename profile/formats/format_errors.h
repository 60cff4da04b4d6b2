#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "profile/formats/input/input.h"

/// What to tell the user about a file that no reader takes.
namespace stackwire {

/// Says what the file is, if its first bytes are those of an image, an archive or the like.
std::optional<std::string_view> other_kind_of_file(std::string_view content);

/// For any other input that is in none of the `known_formats`.
std::string why_no_profile(Input& input, std::string_view known_formats);

}  // namespace stackwire
