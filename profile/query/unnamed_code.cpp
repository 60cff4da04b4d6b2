#include "profile/query/unnamed_code.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "profile/query/totals.h"

namespace stackwire {

void warn_of_unnamed_code(Profile& profile) {
  constexpr std::string_view kAdvice =
      "that has no names. Install its debug package, set DEBUGINFOD_URLS, or pass --symfs a folder "
      "with an unstripped copy.";
  constexpr std::int64_t kNotableAtOneIn = 4;
  std::erase_if(profile.warnings,
                [&](const std::string& warning) { return warning.ends_with(kAdvice); });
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
  const auto is_about_it = [&](const std::string& warning) {
    return warning.find(most->first) != std::string::npos;
  };
  if (std::ranges::any_of(profile.warnings, is_about_it)) return;
  profile.warnings.push_back(fmt::format("{} of the profile is in code of {} {}",
                                         fmt::format("{:.1f}%", 100.0 * most->second / total),
                                         most->first, kAdvice));
}

}  // namespace stackwire
