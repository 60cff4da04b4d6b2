#pragma once

#include <string_view>

namespace stackwire {

/// The `Counter` of the bytes that a process has in physical memory.
inline constexpr std::string_view kResidentCounter = "resident memory";

}  // namespace stackwire
