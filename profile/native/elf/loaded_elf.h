#pragma once

#include <optional>
#include <string>

#include "profile/native/machine/process_memory.h"

namespace stackwire::native {

/// Rebuilds a 64-bit ELF file from the memory of a process that has loaded its first byte at
/// `start`. The result has the file's code, unwind tables, build id and exported symbols, and
/// section headers for them. Writable segments are left as zeros. Returns nothing if there is no
/// such file.
std::optional<std::string> rebuild_loaded_elf(const ProcessMemory& memory, std::uint64_t start);

}  // namespace stackwire::native
