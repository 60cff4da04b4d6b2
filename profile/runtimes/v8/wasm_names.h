#pragma once

#include <map>
#include <string>

#include "profile/native/machine/process_memory.h"

namespace stackwire::runtimes {

/// The names of a module's functions, by their index.
using WasmNames = std::map<std::uint64_t, std::string>;

/// The names that the WebAssembly module at `address` gives its functions: those of its name
/// section, or else those that it exports them by. Nothing if no module lies there.
/// https://webassembly.github.io/spec/core/binary/modules.html
std::optional<WasmNames> read_wasm_names(const native::ProcessMemory& memory, std::uint64_t address,
                                         std::uint64_t size);

}  // namespace stackwire::runtimes
