#include "profile/query/names.h"

#include <edlib.h>

#include <algorithm>
#include <cctype>
#include <tuple>

#include "profile/base/text.h"

namespace stackwire {
namespace {

constexpr std::string_view kEllipsis = "…";

/// Whether the angle bracket at `at` is a part of `operator<<`, `operator->` or Rust's `->`.
bool is_operator_sign(std::string_view name, std::size_t at) {
  if (name[at] == '>' && at > 0 && name[at - 1] == '-') return true;
  const std::size_t word_end = name.find_last_not_of("<=>", at);
  return word_end != std::string_view::npos && name.substr(0, word_end + 1).ends_with("operator");
}

/// Replaces the template arguments that are nested more than `kept_depth` deep with `filler`.
/// Brackets that follow no name stay, as in Python's `<module>` and Rust's `<Vec as Drop>::drop`.
std::string without_templates(std::string_view name, std::size_t kept_depth,
                              std::string_view filler) {
  std::string text;
  std::size_t depth = 0;
  for (std::size_t at = 0; at < name.size(); ++at) {
    const bool is_bracket = (name[at] == '<' || name[at] == '>') && !is_operator_sign(name, at);
    const bool follows_name = at > 0 && name[at - 1] != '.' && name[at - 1] != ' ';
    if (is_bracket && name[at] == '<' && (depth > 0 || follows_name)) {
      if (depth == kept_depth) text += filler;
      ++depth;
    }
    if (depth <= kept_depth) text += name[at];
    if (is_bracket && name[at] == '>' && depth > 0) --depth;
  }
  return text;
}

std::string_view last_scope_of(std::string_view name) {
  const std::size_t separator = name.find_last_of(":.");
  return separator == std::string_view::npos || separator + 1 == name.size()
             ? name
             : name.substr(separator + 1);
}

/// The Levenshtein distance, except that letters in the wrong order count as one mistake.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  const EdlibAlignResult result = edlibAlign(a.data(), static_cast<int>(a.size()), b.data(),
                                             static_cast<int>(b.size()), edlibDefaultAlignConfig());
  const int distance = result.editDistance;
  edlibFreeAlignResult(result);
  return distance == 2 && std::ranges::is_permutation(a, b) ? 1 : distance;
}

}  // namespace

std::string shortened_name(std::string_view name, std::size_t columns) {
  constexpr std::size_t kDeepestKept = 3;
  std::string text(name);
  for (std::size_t depth = kDeepestKept + 1; depth-- > 0 && columns_of(text) > columns;) {
    text = without_templates(name, depth, "<…>");
  }
  if (columns_of(text) <= columns) return text;
  // The end has the function's own name, so it gets more of the room.
  const std::string_view start = first_columns(text, columns / 3);
  const std::size_t room = columns - std::min(columns, columns_of(start) + 1);
  return std::string(start).append(kEllipsis).append(last_columns(text, room));
}

bool is_short_for(std::string_view typed, std::string_view name) {
  const auto ends_with_scope = [typed](std::string_view whole) {
    if (!whole.ends_with(typed)) return false;
    whole.remove_suffix(typed.size());
    return whole.empty() || whole.ends_with("::") || whole.ends_with('.');
  };
  return ends_with_scope(name) || ends_with_scope(without_templates(name, 0, "")) ||
         ends_with_scope(without_templates(name, 0, "<…>"));
}

std::vector<std::string> nearest_names(std::string_view typed,
                                       std::span<const std::string> candidates, std::size_t count,
                                       bool only_close) {
  // The time of a comparison grows with the product of the lengths.
  constexpr std::size_t kMostCompared = 80;
  const std::string wanted = lower_case(typed.substr(0, kMostCompared));
  std::vector<std::tuple<std::size_t, std::size_t>> ranked;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    const std::string name = lower_case(without_templates(candidates[i], 0, ""));
    std::size_t distance =
        std::min(edit_distance(wanted, name.substr(0, kMostCompared)),
                 edit_distance(wanted, last_scope_of(name).substr(0, kMostCompared)));
    if (name.find(wanted) != std::string::npos) distance = std::min<std::size_t>(distance, 1);
    if (!only_close || distance <= 1 + wanted.size() / 5) ranked.emplace_back(distance, i);
  }
  std::ranges::sort(ranked);
  std::vector<std::string> nearest;
  for (const auto& [distance, i] : ranked) {
    if (nearest.size() == count) break;
    if (std::ranges::count(nearest, candidates[i]) == 0) nearest.push_back(candidates[i]);
  }
  return nearest;
}

}  // namespace stackwire
