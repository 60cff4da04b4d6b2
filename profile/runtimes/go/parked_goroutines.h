#pragma once

#include "profile/native/splice/script_reader.h"

namespace stackwire::runtimes::go {

/// Reads the goroutines that are parked or runnable. `code` and `zeroed_data` are as in
/// `LoadedBinary`.
std::unique_ptr<native::TaskReader> open_parked_goroutines(
    std::shared_ptr<const native::ProcessMemory> memory, native::AddressRange code,
    native::AddressRange zeroed_data);

}  // namespace stackwire::runtimes::go
