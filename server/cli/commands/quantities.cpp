#include <charconv>
#include <cmath>
#include <map>

#include "profile/formats/input/parsing.h"
#include "server/cli/commands/flags.h"

namespace stackwire::cli {

std::optional<Duration> parse_duration(std::string_view text) {
  const std::map<std::string_view, double> nanoseconds_in = {
      {"us", 1e3}, {"ms", 1e6}, {"s", 1e9}, {"", 1e9}, {"m", 60e9}, {"min", 60e9}, {"h", 3600e9}};
  double number = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), number);
  const auto unit = nanoseconds_in.find({rest, text.end()});
  if (error != std::errc() || unit == nanoseconds_in.end()) return std::nullopt;
  const double nanoseconds = number * unit->second;
  const bool possible = nanoseconds >= 0 && nanoseconds < static_cast<double>(kMaxTime.count());
  return possible ? std::optional(Duration(std::llround(nanoseconds))) : std::nullopt;
}

std::optional<double> parse_percentage(std::string_view text) {
  take_suffix(text, "%");
  const std::optional<double> percent = parse_number<double>(text);
  return percent && std::isfinite(*percent) && *percent >= 0 ? std::optional(*percent / 100)
                                                             : std::nullopt;
}

}  // namespace stackwire::cli
