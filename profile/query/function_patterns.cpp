#include "profile/query/function_patterns.h"

#include <re2/re2.h>

#include <algorithm>
#include <cctype>

#include "profile/base/scanning.h"
#include "profile/base/text.h"
#include "profile/query/filter.h"
#include "profile/query/function_names.h"

namespace stackwire {
namespace {

std::vector<bool> functions_that_match(const Profile& profile, const std::string& pattern,
                                       std::string (*text_of)(const Function&),
                                       std::vector<bool> matches = {}) {
  matches.resize(profile.functions.size());
  if (pattern.empty()) return matches;
  check_pattern(pattern);
  const RE2 expression(pattern);
  for (std::size_t i = 0; i < matches.size(); ++i) {
    if (RE2::PartialMatch(text_of(profile.functions[i]), expression)) matches[i] = true;
  }
  return matches;
}

}  // namespace

std::vector<bool> functions_named(const Profile& profile, const std::string& pattern) {
  std::vector<bool> by_name = functions_that_match(
      profile, pattern, [](const Function& function) { return std::string(shown_name(function)); });
  if (pattern.find("  ") == std::string::npos) return by_name;
  return functions_that_match(
      profile, pattern,
      [](const Function& function) {
        return std::string(shown_name(function)) + "  " + place_text(function);
      },
      std::move(by_name));
}

std::vector<bool> functions_in_library(const Profile& profile, const std::string& pattern) {
  return functions_that_match(profile, pattern, [](const Function& function) {
    return std::string(file_name(function.library.empty() ? function.url : function.library));
  });
}

bool is_found_by(const Function& function, std::string_view search) {
  search = without_blanks(search);
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  const auto holds_search = [&](std::string_view text) {
    return !std::ranges::search(text, search, {}, lower, lower).empty();
  };
  return search.empty() || holds_search(shown_name(function)) ||
         holds_search(file_name(function.url)) || holds_search(file_name(function.library));
}

}  // namespace stackwire
