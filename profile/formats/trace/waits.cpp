
#include <nlohmann/json.hpp>
#include <span>

#include "profile/formats/trace/custom_tracks.h"
#include "profile/formats/trace/events.h"

namespace stackwire {
namespace {

/// Writes one number for each wait under `key`, unless all of them equal `usual`.
void write_wait_column(JsonWriter& out, std::string_view key, std::span<const Wait> waits,
                       std::int64_t usual, const auto& number_of) {
  std::vector<std::int64_t> numbers;
  for (const Wait& wait : waits) numbers.push_back(number_of(wait));
  if (std::ranges::count(numbers, usual) != std::ssize(numbers)) out.key(key).numbers(numbers);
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
      kinds += wait.is_estimated ? 'e' : to_string(wait.kind).front();
      for (const Timestamp edge : {wait.time.start, wait.time.end}) {
        steps.push_back(layout.time(edge) - std::exchange(time, layout.time(edge)));
      }
    }
    JsonWriter out = open_trace_event({.name = "thread_waits", .pid = track.pid, .tid = track.tid});
    out.key("stackwire").open_object().key("kinds").value(kinds).key("steps").numbers(steps);
    write_wait_column(out, "stacks", waits, 0,
                      [&](const Wait& wait) { return tables.stack_number(wait.stack); });
    write_wait_column(out, "labels", waits, 0,
                      [&](const Wait& wait) { return tables.label_set_number(wait.labels); });
    write_wait_column(out, "endedBy", waits, 0, [&](const Wait& wait) {
      return wait.ended_by ? layout.track(*wait.ended_by).tid : 0;
    });
    write_wait_column(out, "counts", waits, 1, [](const Wait& wait) { return wait.count; });
    write_wait_column(out, "unconfirmed", waits, 0,
                      [](const Wait& wait) { return to_microseconds(wait.unconfirmed); });
    co_yield out.finish();
  }
}

}  // namespace stackwire
