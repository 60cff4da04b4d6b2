#pragma once

#include <optional>
#include <string_view>

#include "profile/model/function.h"

namespace stackwire::native {

/// The function behind the name that V8 gives to a piece of compiled code in a perf map or a
/// jitdump, such as `JS:*parse /srv/app.js:12:17`. Every tier of a function gives the same result,
/// which is also what V8's own profiler calls it: an anonymous function has the empty name.
/// Returns nothing for any other name, including V8's builtins, stubs and regular expressions.
///
/// V8 puts these names together in `CodeEventLogger::CodeCreateEvent` (src/logging/log.cc).
std::optional<Function> parse_v8_name(std::string_view symbol);

}  // namespace stackwire::native
