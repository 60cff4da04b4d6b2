#include "profile/formats/perf/events.h"

#include <fmt/format.h>

#include <algorithm>

#include "profile/base/error.h"

namespace stackwire::perf {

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
    if (chosen == distinct.end()) chosen = std::ranges::find(distinct, wanted, metric_of_event);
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
  if (const std::string_view metric = metric_of_event(*chosen);
      !metric.empty() && metric != kCpuMetric) {
    builder.set_usual_metric(builder.metric({std::string(metric), Unit::count}));
  }
  return *chosen;
}

}  // namespace stackwire::perf
