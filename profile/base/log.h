#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace stackwire {

enum class LogLevel : std::uint8_t {
  debug,  ///< Detail for debugging.
  info,   ///< A change that the operator would want to see, such as a program's exit.
  warning,
  error,
};

/// Where the library's messages go. It is called from any thread, with one line that may hold text
/// from a profile or a client.
using Log = std::function<void(LogLevel, std::string_view)>;

}  // namespace stackwire
