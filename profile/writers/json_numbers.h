#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace stackwire {

/// Appends the numbers with commas between them. Most of a trace is such lists.
void append_numbers(std::string& text, std::span<const std::int64_t> numbers);

}  // namespace stackwire
