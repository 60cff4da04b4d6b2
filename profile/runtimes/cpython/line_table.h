#pragma once

#include <cstdint>
#include <string_view>

namespace stackwire::runtimes::cpython {

/// Returns the line of the instruction at `offset` bytes into a code object, or 0 if it has none.
std::uint32_t line_at(int minor, std::string_view table, std::int64_t first_line,
                      std::int64_t offset);

}  // namespace stackwire::runtimes::cpython
