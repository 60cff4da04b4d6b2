#include <fmt/format.h>

#include <span>

#include "profile/formats/trace/custom_tracks.h"

namespace stackwire {
namespace {

/// Nothing if every wait has the usual number.
std::string wait_column(std::string_view key, std::span<const Wait> waits, std::int64_t usual,
                        const auto& number_of) {
  std::vector<std::int64_t> numbers;
  for (const Wait& wait : waits) numbers.push_back(number_of(wait));
  if (std::ranges::count(numbers, usual) == std::ssize(numbers)) return "";
  return fmt::format(R"(,"{}":[{}])", key, fmt::join(numbers, ","));
}

}  // namespace

OutputGenerator wait_events(const Selection& selection, const TraceLayout& layout,
                            const TraceTableWriter& tables, ThreadIndex thread) {
  constexpr std::size_t kWaitsInAnEvent = 10'000;
  const TraceLayout::Track& track = layout.track(thread);
  const std::vector<Wait> all = selection.waits(thread);
  for (std::span<const Wait> rest = all; !rest.empty();) {
    const std::span<const Wait> waits = rest.first(std::min(rest.size(), kWaitsInAnEvent));
    rest = rest.subspan(waits.size());
    std::string kinds;
    std::vector<std::int64_t> steps;

    std::int64_t time = 0;
    for (const Wait& wait : waits) {
      kinds += to_string(wait.kind).front();
      for (const Timestamp edge : {wait.time.start, wait.time.end}) {
        steps.push_back(layout.time(edge) - std::exchange(time, layout.time(edge)));
      }
    }
    const std::string details =
        wait_column("stacks", waits, 0,
                    [&](const Wait& wait) { return tables.stack_number(wait.stack); }) +
        wait_column("labels", waits, 0,
                    [&](const Wait& wait) { return tables.label_set_number(wait.labels); }) +
        wait_column("endedBy", waits, 0,
                    [&](const Wait& wait) {
                      return wait.ended_by ? layout.track(*wait.ended_by).tid : 0;
                    }) +
        wait_column("counts", waits, 1, [](const Wait& wait) { return wait.count; });
    co_yield fmt::format(R"({{"name":"thread_waits","cat":"__metadata","ph":"M","pid":{},"tid":{},)"
                         R"("ts":0,"args":{{"stackwire":{{"kinds":"{}","steps":[{}]{}}}}}}})",
                         track.pid, track.tid, kinds, fmt::join(steps, ","), details);
  }
}

}  // namespace stackwire
