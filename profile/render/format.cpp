#include "profile/render/format.h"

#include <fmt/core.h>

#include <cmath>

#include "profile/base/text.h"

namespace stackwire {

std::string amount_text(std::int64_t amount, Unit unit) {
  if (unit == Unit::count) return std::to_string(amount);
  auto scaled = static_cast<double>(amount);
  if (unit == Unit::nanoseconds) return fmt::format("{:.1f} ms", scaled / 1e6);
  constexpr double kKibi = 1024;
  if (std::abs(scaled) < kKibi) return fmt::format("{} B", amount);
  const char* prefix = "KMGTPE";
  for (scaled /= kKibi; std::abs(scaled) >= kKibi; scaled /= kKibi) ++prefix;
  return fmt::format("{:.1f} {}iB", scaled, *prefix);
}

std::string total_word(const Metric& metric) {
  return metric.name == kCpuMetric ? "busy" : printable(metric.name);
}

std::string share_text(std::int64_t part, std::int64_t whole) {
  return fmt::format("{:.1f}%",
                     whole > 0 ? 100 * static_cast<double>(part) / static_cast<double>(whole) : 0);
}

std::string function_text(const Function& function) {
  const std::string place = place_text(function);
  return printable(fmt::format("{}{}{}", shown_name(function), place.empty() ? "" : "  ", place));
}

}  // namespace stackwire
