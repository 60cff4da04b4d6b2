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

std::string_view to_string(Severity severity);
/// An unknown name is treated as a warning, so that a later release can add a severity.
Severity parse_severity(std::string_view name);

/// Something that the reader of a profile should know. Code acts on `code` and `arguments`, and
/// never on the wording.
struct Diagnostic {
  std::string code;
  Severity severity = Severity::warning;
  std::vector<std::string> arguments;
  /// Complete sentences. They name no command-line flag, because every front end shows them.
  std::string text;

  bool operator==(const Diagnostic&) const = default;
};

/// Declares a diagnostic beside the code that raises it.
struct DiagnosticKind {
  /// The codes are public: docs/reference/diagnostics.md lists them.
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

/// A warning that has only its text, such as one that release 0.1.0 stored.
inline constexpr DiagnosticKind kUnclassified{"unclassified", "{}"};

using Diagnostics = std::vector<Diagnostic>;

/// Appends `diagnostic`, unless an equal one is there.
void add_once(Diagnostics& diagnostics, Diagnostic diagnostic);

/// Whether the diagnostic says that sampled allocations or frees are missing. Such a diagnostic
/// applies for as long as the heap's blocks are kept, and not only to the batch that has it.
bool is_about_memory(const Diagnostic& diagnostic);

/// The texts of the diagnostics whose severity is `warning`.
std::vector<std::string> warning_texts(const Diagnostics& diagnostics);

/// Gives the text that a front end shows for a diagnostic. The command line adds advice that names
/// its flags.
using Wording = std::string (*)(const Diagnostic&);

/// The `Wording` of a front end that has no advice to add.
std::string plain_wording(const Diagnostic& diagnostic);

/// The diagnostics as a front end words them, without repeated texts. The result is for display,
/// and is never stored.
Diagnostics worded(Diagnostics diagnostics, Wording wording);

}  // namespace stackwire
