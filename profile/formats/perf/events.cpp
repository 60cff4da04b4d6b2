#include "profile/formats/perf/events.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "profile/base/error.h"

namespace stackwire::perf {
namespace {

constexpr DiagnosticKind kSeveralEvents{"several_events",
                                        "The recording has several events ({}). Only {} is shown."};

}  // namespace

namespace {

/// Returns the PMU prefix of a name such as "cpu_core/cycles/u", or an empty view if it has none.
std::string_view pmu_of(std::string_view name) {
  return name.substr(0, bare_event_name(name).data() - name.data());
}

/// Whether an event has the modifiers that restrict it to user code, and to the kernel.
std::pair<bool, bool> privilege_levels(std::string_view name) {
  const std::size_t last = name.find_last_of("/:");
  const std::string_view modifiers = last == std::string_view::npos ? "" : name.substr(last);
  return {modifiers.find('u') != std::string_view::npos,
          modifiers.find('k') != std::string_view::npos};
}

bool is_cpu_time_event(std::string_view name) { return metric_of_event(name) == kCpuMetric; }

}  // namespace

bool is_clock_event(std::string_view name) {
  // hiperf prefixes these names with "sw-".
  name = bare_event_name(name);
  return name.ends_with("cpu-clock") || name.ends_with("task-clock");
}

bool same_event(std::string_view a, std::string_view b) {
  if (a == b) return true;
  return pmu_of(a) != pmu_of(b) && metric_of_event(a) == metric_of_event(b) &&
         is_clock_event(a) == is_clock_event(b) && privilege_levels(a) == privilege_levels(b);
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
  // An unnamed event is assumed to be CPU time.
  if (!wanted.empty() && !(wanted == kCpuMetric && names == std::vector<std::string>{""})) {
    chosen = std::ranges::find(distinct, wanted);
    if (chosen == distinct.end()) {
      chosen = std::ranges::find_if(distinct, [&](auto& name) { return same_event(name, wanted); });
    }
    if (chosen == distinct.end()) chosen = std::ranges::find(distinct, wanted, bare_event_name);
    if (chosen == distinct.end()) chosen = std::ranges::find(distinct, wanted, metric_of_event);
    if (chosen == distinct.end()) {
      throw Error(fmt::format("the recording has no event '{}'; its events are: {}", wanted,
                              fmt::join(distinct, ", ")));
    }
  } else if (distinct.size() > 1) {
    chosen = std::ranges::find_if(distinct, is_clock_event);
    if (chosen == distinct.end()) chosen = std::ranges::find_if(distinct, is_cpu_time_event);
    if (chosen == distinct.end()) chosen = distinct.begin();
    builder.warn(kSeveralEvents(fmt::to_string(fmt::join(distinct, ", ")), *chosen));
  }
  if (chosen == distinct.end()) return {};
  if (const std::string_view metric = metric_of_event(*chosen);
      !metric.empty() && metric != kCpuMetric) {
    builder.set_usual_metric(builder.metric({std::string(metric), Unit::count}));
  }
  return *chosen;
}

}  // namespace stackwire::perf
