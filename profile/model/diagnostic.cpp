#include "profile/model/diagnostic.h"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

namespace stackwire {

std::string_view to_string(Severity severity) {
  return severity == Severity::note ? "note" : "warning";
}

Severity parse_severity(std::string_view name) {
  return name == to_string(Severity::note) ? Severity::note : Severity::warning;
}

void add_once(Diagnostics& diagnostics, Diagnostic diagnostic) {
  if (std::ranges::count(diagnostics, diagnostic) == 0)
    diagnostics.push_back(std::move(diagnostic));
}

bool is_about_memory(const Diagnostic& diagnostic) {
  constexpr auto kCodes = std::to_array<std::string_view>(
      {"allocations_dropped", "allocations_unseen", "objects_dropped", "objects_not_sampled",
       "releases_dropped"});
  return std::ranges::count(kCodes, diagnostic.code) > 0;
}

std::vector<std::string> warning_texts(const Diagnostics& diagnostics) {
  std::vector<std::string> texts;
  for (const Diagnostic& diagnostic : diagnostics) {
    if (diagnostic.severity == Severity::warning) texts.push_back(diagnostic.text);
  }
  return texts;
}

std::string plain_wording(const Diagnostic& diagnostic) { return diagnostic.text; }

Diagnostics worded(Diagnostics diagnostics, Wording wording) {
  Diagnostics shown;
  std::set<std::string> texts;
  for (Diagnostic& diagnostic : diagnostics) {
    diagnostic.text = wording(diagnostic);
    if (texts.insert(diagnostic.text).second) shown.push_back(std::move(diagnostic));
  }
  return shown;
}

}  // namespace stackwire
