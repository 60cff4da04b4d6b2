#pragma once

#include "profile/runtimes/cpython/task_list.h"

namespace stackwire::runtimes::cpython {

/// Reads asyncio's suspended tasks, also under uvloop.
std::unique_ptr<native::TaskReader> open_asyncio_tasks(
    std::shared_ptr<const native::ProcessMemory> memory, const PythonLayout& layout,
    const PythonExports& exports);

}  // namespace stackwire::runtimes::cpython
