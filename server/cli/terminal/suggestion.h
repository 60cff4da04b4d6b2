#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "profile/query/names.h"

namespace stackwire::cli {

/// Whether two words differ by at most one added, missing or wrong letter, or by one swap of
/// neighbouring letters.
inline bool is_one_typo_apart(std::string_view a, std::string_view b) {
  while (!a.empty() && !b.empty() && a.front() == b.front()) {
    a.remove_prefix(1);
    b.remove_prefix(1);
  }
  while (!a.empty() && !b.empty() && a.back() == b.back()) {
    a.remove_suffix(1);
    b.remove_suffix(1);
  }
  const bool is_swap = a.size() == 2 && b.size() == 2 && a[0] == b[1] && a[1] == b[0];
  return is_swap || (a.size() <= 1 && b.size() <= 1);
}

/// The command or option that the user most likely meant, or nothing if none is close. All names
/// are given without their dashes, which would make any two short options look alike.
inline std::optional<std::string> suggestion_for(std::string_view typed,
                                                 std::span<const std::string> known) {
  constexpr std::size_t kShortestWord = 3;
  // Two typos can turn a shorter word into an unrelated one, such as "sleep" into "keep".
  constexpr std::size_t kShortestWithTwoTypos = 8;
  if (typed.size() < kShortestWord) return std::nullopt;
  auto found = std::ranges::find_if(
      known, [&](const std::string& name) { return is_one_typo_apart(typed, name); });
  if (found == known.end()) {
    found = std::ranges::find_if(known,
                                 [&](const std::string& name) { return name.starts_with(typed); });
  }
  if (found != known.end()) return *found;
  if (typed.size() < kShortestWithTwoTypos) return std::nullopt;
  const std::vector<std::string> nearest = nearest_names(typed, known, 1, /*only_close=*/true);
  return nearest.empty() ? std::nullopt : std::optional(nearest.front());
}

}  // namespace stackwire::cli
