#pragma once

#include "server/capture/tasks/task_table.h"

namespace stackwire::native {

/// Names the global variable at an address of a running process, such as a mutex: "name", or
/// "name+0x10" for a part of it. It is empty for the heap, a stack, or a stripped file.
std::string variable_at(int pid, TaskProcess& process, std::uint64_t address,
                        const FileAccess& files);

}  // namespace stackwire::native
