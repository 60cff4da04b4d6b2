#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace stackwire {

enum class Severity : std::uint8_t {
  note,     ///< It explains the profile, and changes no conclusion.
  warning,  ///< A figure or a stack may be missing or wrong.
};

/// Something that the reader of a profile should know. Code acts on `code` and `arguments`, and
/// never on the wording.
struct Diagnostic {
  std::string code;
  Severity severity = Severity::warning;
  std::vector<std::string> arguments;
  /// Whole sentences that hold for every front end, so they name no command-line flag.
  std::string text;

  bool operator==(const Diagnostic&) const = default;
};

/// Declares a diagnostic beside the code that raises it.
struct DiagnosticKind {
  /// The codes are public: `report --json` prints them.
  std::string_view code;
  /// A format string, with a field for each argument.
  std::string_view text;
  Severity severity = Severity::warning;

  template <class... Arguments>
  Diagnostic operator()(const Arguments&... arguments) const {
    return {std::string(code),
            severity,
            {fmt::format("{}", arguments)...},
            fmt::format(fmt::runtime(text), arguments...)};
  }
};

}  // namespace stackwire
