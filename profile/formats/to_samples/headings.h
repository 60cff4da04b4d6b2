#pragma once

#include <string_view>

#include "profile/formats/input/options.h"
#include "profile/model/builder.h"

/// Frames by which a producer says something other than that a function was called.
namespace stackwire {

/// py-spy puts each stack under frames that are no functions: `process 12:"python app.py"` and
/// `thread (34): name`. If `name` is one, this notes what it says and returns true.
bool read_heading(std::string_view name, ThreadIdentity& identity);

/// The same for async-profiler, which names a thread with the frame `[main tid=101]`.
bool read_java_thread(std::string_view name, ThreadIdentity& identity);

/// The same for the frames that dotnet-trace puts above each stack: `Process64 app (12) Args:`,
/// `(Non-Activities)`, `Threads` and `Thread (34)`.
bool read_dotnet_heading(std::string_view name, ThreadIdentity& identity);
/// dotnet-trace ends each stack in a frame such as `CPU_TIME`, which says what kind of code the
/// thread was in. It becomes the sample's VM tag.
bool is_dotnet_marker(std::string_view name);
/// Tells the user that dotnet-trace samples waiting threads too.
void note_dotnet_waits(ProfileBuilder& builder);

/// For formats that have no kinds: the one that a name implies, else `usual`.
FunctionKind implied_kind(std::string_view name, FunctionKind usual);

}  // namespace stackwire
