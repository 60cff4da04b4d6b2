#pragma once

#include "profile/native/splice/script_reader.h"

/// The runtimes whose script frames are spliced into native stacks. Each has a folder here, which
/// knows its data structures and does no I/O: all that it reads comes through `ProcessMemory`.
namespace stackwire::runtimes {

/// Whether a library with this path is worth opening to look for a runtime.
bool may_hold_runtime(std::string_view path);

/// A reader for the runtime in the binary, or null. Throws as `ScriptRuntime::open` does.
std::unique_ptr<native::ScriptReader> open_runtime(
    const native::LoadedBinary& binary, const std::shared_ptr<const native::ProcessMemory>& memory);

}  // namespace stackwire::runtimes
