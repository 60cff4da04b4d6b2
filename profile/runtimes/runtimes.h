#pragma once

#include <span>

#include "profile/native/splice/script_reader.h"

/// The runtimes whose script frames are spliced into native stacks. Each has a folder here, which
/// knows its data structures and does no I/O: all that it reads comes through `ProcessMemory`.
namespace stackwire::runtimes {

std::span<const native::ScriptRuntime> all_runtimes();

/// A binary that exports the name by which `runtime` is known.
struct FoundRuntime {
  const native::ScriptRuntime* runtime = nullptr;
  native::LoadedBinary binary;
};

}  // namespace stackwire::runtimes
