#pragma once

#include <optional>

#include "profile/base/bytes.h"

namespace stackwire {

/// A whole file, mapped where it can be. "-" is standard input. Throws an `Error` that names it.
Bytes read_file(const std::string& path);

/// The same, but nothing unless `path` is a regular file that can be read. For paths that come out
/// of a profile or a process, where a pipe or a device would block. The bytes are a private
/// copy that may be written to.
std::optional<Bytes> read_regular_file(const std::string& path);

}  // namespace stackwire
