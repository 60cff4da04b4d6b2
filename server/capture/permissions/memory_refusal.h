#pragma once

#include <optional>
#include <string>

namespace stackwire {

/// Why this process may not read the memory of `pid`, and what to type to allow it: a clause that
/// can follow a colon, and a sentence. Returns nothing if it may, or if the process has gone.
std::optional<std::string> memory_refusal(int pid);

}  // namespace stackwire
