#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "profile/formats/input/input.h"

/// Error messages for a file that no reader accepts.
namespace stackwire {

/// Returns a message if the file starts with the signature of an image, an archive or a similar
/// type.
std::optional<std::string_view> other_kind_of_file(std::string_view content);

/// Returns the message for an input that has no such signature and is in none of the
/// `known_formats`.
std::string unknown_format_message(Input& input, std::string_view known_formats);

}  // namespace stackwire
