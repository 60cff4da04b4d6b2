#pragma once

#include <functional>

#include "profile/native/file_access.h"
#include "profile/readers/options.h"

namespace stackwire::native {

/// A `ReadOptions::name_address` that reads the library's own symbols, if its build id matches.
std::function<std::string(const LibraryAddress&)> library_namer(
    std::shared_ptr<const FileAccess> files);

}  // namespace stackwire::native
