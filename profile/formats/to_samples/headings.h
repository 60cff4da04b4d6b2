#pragma once

#include <string_view>

#include "profile/formats/input/options.h"
#include "profile/model/builder.h"

/// Pseudo-frames that producers use to name a process, a thread or a state instead of a function.
namespace stackwire {

/// py-spy puts each stack under the pseudo-frames `process 12:"python app.py"` and `thread (34):
/// name`. If `name` is one of these, this updates `identity` and returns true.
bool read_heading(std::string_view name, ThreadIdentity& identity);

/// async-profiler names a thread with a frame such as `[main tid=101]`. If `name` is one, this
/// updates `identity` and returns true.
bool read_java_thread(std::string_view name, ThreadIdentity& identity);

/// dotnet-trace puts each stack under `Process64 app (12) Args:`, `(Non-Activities)`, `Threads` and
/// `Thread (34)`. If `name` is one of these, this updates `identity` and returns true.
bool read_dotnet_heading(std::string_view name, ThreadIdentity& identity);
/// dotnet-trace ends each stack in a frame such as `CPU_TIME`, which says what kind of code the
/// thread was in. It becomes the sample's VM tag.
bool is_dotnet_marker(std::string_view name);
/// Tells the user that dotnet-trace samples waiting threads too.
void note_dotnet_waits(ProfileBuilder& builder);

/// Returns the kind that a function's name implies, or else `usual`. It serves formats that store
/// no kinds.
FunctionKind implied_kind(std::string_view name, FunctionKind usual);

}  // namespace stackwire
