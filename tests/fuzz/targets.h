#pragma once

#include <string>
#include <string_view>

namespace stackwire::fuzz {

/// Gives `input` to the parser that a folder of tests/fuzz/inputs is named after, and uses the
/// result. Returns a one-line summary of what was read, or "refused" if the parser threw `Error`.
/// Any other exception, including a violated invariant, is passed on.
std::string run_target(std::string_view target, std::string_view input);

}  // namespace stackwire::fuzz
