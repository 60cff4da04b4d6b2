#pragma once

#include "profile/native/machine/file_access.h"
#include "server/system/procfs.h"

namespace stackwire {

/// Opens the binary behind a running process's mapping when the file was deleted or replaced, or is
/// a memfd. If it cannot be opened, it is rebuilt from the process's memory. Returns null if that
/// fails too.
std::unique_ptr<native::FileImage> open_deleted_file(int pid, const procfs::Map& map);

}  // namespace stackwire
