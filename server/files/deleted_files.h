#pragma once

#include "profile/native/machine/file_access.h"
#include "server/system/procfs.h"

namespace stackwire {

/// The binary behind a mapping of a running process, whose file has been deleted or replaced, or is
/// a memfd. Where that cannot be opened, it is rebuilt from the process's memory. Null if both
/// fail.
std::unique_ptr<native::FileImage> open_deleted_file(int pid, const procfs::Map& map);

}  // namespace stackwire
