#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <string_view>

/// Helpers for parsing text. Each `take_` function removes what it matches from its argument.
namespace stackwire {

/// Parses all of `digits` as one number, or returns nothing. Integers accept a base.
template <class Number>
[[gnu::always_inline]] inline std::optional<Number> parse_number(std::string_view digits,
                                                                 auto... base) {
  Number number{};
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number, base...);
  return error == std::errc() && end == digits.end() ? std::optional(number) : std::nullopt;
}

inline bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

inline bool take_suffix(std::string_view& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.remove_suffix(suffix.size());
  return true;
}

/// Removes and returns the text before the first `separator`, or all of it if there is none. The
/// separator is removed too.
inline std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view part = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  return part;
}

/// Removes and returns the first line, which ends in LF, CRLF or CR.
inline std::string_view take_line(std::string_view& text) {
  const auto ends_line = [](char byte) { return byte == '\n' || byte == '\r'; };
  const std::string_view line(text.begin(), std::ranges::find_if(text, ends_line));
  text.remove_prefix(line.size());
  take_prefix(text, "\r");
  take_prefix(text, "\n");
  return line;
}

inline std::string_view without_blanks(std::string_view text) {
  constexpr std::string_view kBlanks = " \t";
  text = text.substr(0, text.find_last_not_of(kBlanks) + 1);
  return text.substr(std::min(text.find_first_not_of(kBlanks), text.size()));
}

/// The enumerator that is called `name`, given the names of all of them in declaration order.
template <class Enum, std::size_t N>
std::optional<Enum> find_enumerator(const std::array<std::string_view, N>& names,
                                    std::string_view name) {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) return std::nullopt;
  return static_cast<Enum>(found - names.begin());
}

}  // namespace stackwire
