#pragma once

#include "profile/native/machine/file_access.h"
#include "server/files/program.h"

/// Opens perf maps and jitdumps. Anyone can put a file at their paths, and one that an earlier
/// process with the same pid left there would give wrong names, so each is checked first.
namespace stackwire {

native::JitFile open_live_jit_map(const Program& program);
native::JitFile open_live_jit_dump(const Program& program, const std::string& path);
/// Opens the JIT file of a process in a perf.data, whose user and start time are unknown.
native::JitFile open_recorded_jit_file(int pid, const std::string& path);

}  // namespace stackwire
