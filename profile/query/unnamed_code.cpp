#include "profile/query/unnamed_code.h"

#include <algorithm>
#include <map>

#include "profile/base/text.h"
#include "profile/query/totals.h"

namespace stackwire {

void warn_of_unnamed_code(Profile& profile) {
  constexpr DiagnosticKind kUnsymbolizedCode{
      "unsymbolized_code", "{:.1f}% of the profile is in {}, which has no symbols."};
  constexpr std::int64_t kNotableAtOneIn = 4;
  std::erase_if(profile.diagnostics, [&](const Diagnostic& diagnostic) {
    return diagnostic.code == kUnsymbolizedCode.code;
  });
  if (std::ranges::none_of(profile.functions, is_stand_in)) return;

  const std::vector<Cost> self = stack_costs(profile);
  std::map<std::string_view, std::int64_t> unnamed;
  std::int64_t total = 0;
  for (std::size_t stack = 1; stack < self.size(); ++stack) {
    total += self[stack].amount;
    const Function& function = profile[profile.function_of(StackId(stack))];
    if (self[stack].amount > 0 && is_stand_in(function))
      unnamed[function.library] += self[stack].amount;
  }
  const auto most =
      std::ranges::max_element(unnamed, {}, [](const auto& entry) { return entry.second; });
  if (most == unnamed.end() || most->second < total / kNotableAtOneIn) return;
  // A diagnostic that says why this library has no names is of more use. Its first argument is the
  // path.
  const auto is_about_it = [&](const Diagnostic& diagnostic) {
    return !diagnostic.arguments.empty() &&
           file_name(diagnostic.arguments.front()) == file_name(most->first);
  };
  if (std::ranges::any_of(profile.diagnostics, is_about_it)) return;
  const double share = static_cast<double>(most->second) / static_cast<double>(total);
  profile.diagnostics.push_back(kUnsymbolizedCode(100 * share, most->first));
}

}  // namespace stackwire
