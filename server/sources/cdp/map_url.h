#pragma once

#include <string_view>

#include "profile/base/bytes.h"

// How a script refers to its source map: see https://tc39.es/ecma426/#sec-linking-inline.
namespace stackwire::remote {

/// The URL in a script's last `sourceMappingURL` comment. It is empty if there is no such comment.
std::string_view map_url_in(std::string_view script);

/// The content of a `data:` URL in base64, up to the first character that is not valid there.
Bytes decode_data_url(std::string_view url);

}  // namespace stackwire::remote
