#pragma once

#include <string_view>

namespace stackwire::fuzz {

/// Gives `input` to the parser that a folder of tests/fuzz/inputs is named after, and uses what
/// comes of it. A refusal is fine. Any other exception, and a broken promise, is thrown.
void run_target(std::string_view target, std::string_view input);

}  // namespace stackwire::fuzz
