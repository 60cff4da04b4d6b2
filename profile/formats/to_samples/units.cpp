#include "profile/formats/to_samples/units.h"

#include <algorithm>
#include <array>

#include "profile/base/text.h"

namespace stackwire {
namespace {

struct UnitName {
  std::string_view name;
  std::string_view abbreviation;
  ScaledUnit meaning;
};

constexpr std::array kUnitSpellings = {
    UnitName{"nanosecond", "ns", {Unit::nanoseconds, 1}},
    UnitName{"microsecond", "us", {Unit::nanoseconds, 1'000}},
    UnitName{"millisecond", "ms", {Unit::nanoseconds, 1'000'000}},
    UnitName{"second", "s", {Unit::nanoseconds, 1'000'000'000}},
    UnitName{"second", "sec", {Unit::nanoseconds, 1'000'000'000}},
    UnitName{"minute", "min", {Unit::nanoseconds, 60'000'000'000}},
    UnitName{"hour", "hr", {Unit::nanoseconds, 3'600'000'000'000}},
    UnitName{"byte", "b", {Unit::bytes, 1}},
    UnitName{"kilobyte", "kb", {Unit::bytes, std::int64_t{1} << 10}},
    UnitName{"megabyte", "mb", {Unit::bytes, std::int64_t{1} << 20}},
    UnitName{"gigabyte", "gb", {Unit::bytes, std::int64_t{1} << 30}},
    UnitName{"terabyte", "tb", {Unit::bytes, std::int64_t{1} << 40}},
};

}  // namespace

ScaledUnit scaled_unit(std::string_view stated) {
  std::string word = lower_case(stated);
  if (word.size() > 2 && word.ends_with('s')) word.pop_back();
  const auto* const found = std::ranges::find_if(kUnitSpellings, [&](const UnitName& unit) {
    return word == unit.name || word == unit.abbreviation;
  });
  return found == kUnitSpellings.end() ? ScaledUnit{} : found->meaning;
}

std::optional<Duration> time_unit(std::string_view name) {
  const auto [unit, factor] = scaled_unit(name);
  return unit == Unit::nanoseconds ? std::optional(Duration(factor)) : std::nullopt;
}

}  // namespace stackwire
