#pragma once

#include "profile/model/profile.h"
#include "profile/native/machine/file_access.h"

/// Code that had no name when it was sampled keeps its file and its address, and so can get one
/// later.
namespace stackwire::native {

/// Names `[jit]` frames from the perf maps as they are now. Some runtimes write theirs only at
/// exit.
Profile with_late_jit_names(Profile profile, const FileAccess& files);

/// Names the frames that lack a source file, from binaries and debug files with the recorded build
/// ids.
Profile with_late_binary_names(Profile profile, const SymbolOptions& options);

}  // namespace stackwire::native
