#pragma once

#include "profile/base/bytes.h"
#include "profile/base/output_generator.h"

namespace stackwire {

/// The limit on decompressed size. It is also the largest document that simdjson parses.
inline constexpr std::size_t kMaxDecodedBytes = (std::size_t{4} << 30) - 1;

/// Decodes a saved file: decompresses gzip, removes a byte order mark, and converts the UTF-16 that
/// PowerShell's `>` writes. The result counts as input for the `budget`. Throws `Error`.
Bytes decode(Bytes saved);

/// Whether `saved` is gzip with more than `limit` bytes of content. The content is not stored, and
/// damaged data is left for `decode` to report.
bool decompresses_beyond(std::string_view saved, std::size_t limit);

OutputGenerator gzip(OutputGenerator plain);

std::string base64(std::string_view bytes);

}  // namespace stackwire
