#pragma once

#include "profile/base/bytes.h"
#include "profile/base/output_generator.h"

namespace stackwire {

/// Nothing decompresses to more than this, which is also the most that simdjson parses.
inline constexpr std::size_t kMaxDecodedBytes = (std::size_t{4} << 30) - 1;

/// Undoes what saving did to a file: gzip, a byte order mark, and the UTF-16 of PowerShell's `>`.
/// The result counts as input for the `budget`. Throws `Error`.
Bytes decode(Bytes saved);

/// Whether `saved` is gzip with more than `limit` bytes of content. It keeps none of them, and
/// leaves it to `decode` to report damage.
bool decompresses_beyond(std::string_view saved, std::size_t limit);

OutputGenerator gzip(OutputGenerator plain);

std::string base64(std::string_view bytes);

}  // namespace stackwire
