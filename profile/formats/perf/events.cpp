#include "profile/formats/perf/events.h"

#include <fmt/format.h>

#include <algorithm>

#include "profile/base/error.h"

namespace stackwire::perf {
namespace {

/// "cycles" of "cycles:u", "cycles/period=1000/" and "cpu_core/cycles/u".
std::string_view bare_event_name(std::string_view name) {
  if (name.starts_with("cpu_")) name.remove_prefix(name.find('/') + 1);
  name = name.substr(0, name.find('/'));
  const std::size_t colon = name.rfind(':');
  const bool has_modifiers =
      name.find_first_not_of("ukhIGHpPSDWeb", colon + 1) == std::string_view::npos;
  return has_modifiers ? name.substr(0, colon) : name;
}

bool follows_cpu_time(std::string_view name) {
  return is_clock_event(name) || bare_event_name(name).ends_with("cycles");
}

}  // namespace

bool is_clock_event(std::string_view name) {
  // hiperf puts "sw-" before these.
  name = bare_event_name(name);
  return name.ends_with("cpu-clock") || name.ends_with("task-clock");
}

bool same_event(std::string_view a, std::string_view b) {
  return a == b || (a.starts_with("cpu_") && b.starts_with("cpu_") &&
                    bare_event_name(a) == bare_event_name(b));
}

std::string choose_event(const std::vector<std::string>& names, std::string_view wanted,
                         ProfileBuilder& builder) {
  std::vector<std::string> distinct;
  for (const std::string& name : names) {
    // perf adds "dummy" to carry the records that are not samples.
    const auto is_same = [&](const std::string& other) { return same_event(name, other); };
    if (bare_event_name(name) != "dummy" && std::ranges::none_of(distinct, is_same))
      distinct.push_back(name);
  }
  auto chosen = distinct.begin();
  if (!wanted.empty()) {
    chosen = std::ranges::find(distinct, wanted);
    if (chosen == distinct.end()) chosen = std::ranges::find(distinct, wanted, bare_event_name);
    if (chosen == distinct.end()) {
      throw Error(fmt::format("it has no event '{}', only: {}", wanted, fmt::join(distinct, ", ")));
    }
  } else if (distinct.size() > 1) {
    chosen = std::ranges::find_if(distinct, is_clock_event);
    if (chosen == distinct.end()) chosen = distinct.begin();
    builder.warn(fmt::format("Of the events {}, this is {}. Choose another with --event.",
                             fmt::join(distinct, ", "), *chosen));
  }
  if (chosen == distinct.end()) return {};
  if (!chosen->empty() && !follows_cpu_time(*chosen)) {
    builder.warn(
        fmt::format("Samples of {} measure no time. Go by their counts: their widths only show "
                    "how closely they follow one another.",
                    *chosen));
  }
  return *chosen;
}

}  // namespace stackwire::perf
