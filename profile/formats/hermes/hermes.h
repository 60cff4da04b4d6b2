#pragma once

#include "profile/formats/input/input.h"
#include "profile/model/builder.h"

namespace stackwire {

/// What Hermes' sampling profiler writes, with `samples` and `stackFrames`.
///
/// A function that is known only by its address in the bytecode has no URL, line 0 and the address
/// as its column, which is where Hermes' source maps have it.
bool is_hermes(Input& input);
void read_hermes(Input& input, ProfileBuilder& builder);

inline constexpr std::string_view kHermesRoot = "[root]";

/// The frame for one of Hermes' bracketed names, such as `[Native] parseInt`.
FunctionView hermes_builtin(std::string_view name);

}  // namespace stackwire
