#include "profile/model/metric.h"

#include <array>

#include "profile/base/scanning.h"

namespace stackwire {
namespace {
constexpr std::array<std::string_view, 3> kUnitNames = {"nanoseconds", "bytes", "count"};
}  // namespace

std::string_view to_string(Unit unit) { return kUnitNames.at(static_cast<std::size_t>(unit)); }

std::optional<Unit> parse_unit(std::string_view name) {
  return find_enumerator<Unit>(kUnitNames, name);
}

std::string_view bare_event_name(std::string_view event) {
  // The PMUs of processor cores. A chip with big and little cores has one for each kind.
  for (const std::string_view pmu : {"cpu/", "cpu_", "armv", "apple_"}) {
    if (!event.starts_with(pmu)) continue;
    event.remove_prefix(event.find('/') + 1);
    // "cycles,period=9" is a name and its terms, while "event=0x3c,umask=0" is all one name.
    if (event.find(',') < event.find('=')) event = event.substr(0, event.find(','));
    break;
  }
  event = event.substr(0, event.find('/'));
  const std::size_t colon = event.rfind(':');
  const bool has_modifiers =
      event.find_first_not_of("ukhIGHpPSDWeb", colon + 1) == std::string_view::npos;
  return has_modifiers ? event.substr(0, colon) : event;
}

std::string_view metric_of_event(std::string_view event) {
  const std::string_view name = bare_event_name(event);
  // hiperf puts "sw-" or "hw-" before perf's names.
  const bool follows_cpu_time = name == "cycles" || name.ends_with("cpu-cycles") ||
                                name == "cpu_cycles" || name.ends_with("cpu-clock") ||
                                name.ends_with("task-clock");
  return follows_cpu_time ? kCpuMetric : name;
}

}  // namespace stackwire
