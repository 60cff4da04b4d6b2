#include "profile/base/time.h"

#include "profile/base/scanning.h"

namespace stackwire {
namespace {
constexpr std::array<std::string_view, 4> kClockNames = {"monotonic", "wall", "own", "none"};
}  // namespace

std::string_view to_string(Clock clock) { return kClockNames.at(static_cast<std::size_t>(clock)); }

std::optional<Clock> parse_clock(std::string_view name) {
  return find_enumerator<Clock>(kClockNames, name);
}

}  // namespace stackwire
