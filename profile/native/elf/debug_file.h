#pragma once

#include "profile/native/elf/elf_file.h"
#include "profile/native/file_access.h"

namespace stackwire::native {

/// The separate debug file of the binary that process `pid` knew as `path`, found by build id or
/// by `.gnu_debuglink`. Null unless one is proven to belong to it.
std::unique_ptr<ElfFile> find_debug_file(const ElfFile& binary, const std::string& path, int pid,
                                         const FileAccess& files);

}  // namespace stackwire::native
