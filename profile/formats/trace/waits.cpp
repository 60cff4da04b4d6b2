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

Duration wait_resolution(const Selection& selection) {
  constexpr std::size_t kMaxBars = 20'000;
  std::size_t waits = 0;
  std::int64_t threads = 0;
  for (const ThreadIndex thread : selection.threads()) {
    const std::size_t own = selection.waits(thread).size();
    waits += own;
    threads += own == 0 ? 0 : 1;
  }
  if (waits <= kMaxBars) return {};
  const std::int64_t stretches = std::max<std::int64_t>(kMaxBars / 2 / threads, 1);
  return selection.bounds().length() / stretches;
}

std::vector<WaitBar> wait_bars(const std::vector<Wait>& waits, Duration resolution) {
  std::vector<WaitBar> bars;
  for (auto first = waits.begin(); first != waits.end();) {
    const auto last = std::find_if(first + 1, waits.end(), [&](const Wait& wait) {
      return wait.time.end - first->time.start > resolution;
    });
    Timestamp start = first->time.start;
    for (const WaitKind kind : {WaitKind::blocked, WaitKind::preempted}) {
      WaitBar bar{{{start, start}, kind}};
      for (const Wait& wait : std::span(first, last)) {
        if (wait.kind != kind) continue;
        if (bar.count == 0) bar.first = wait;
        bar.wait.time.end += wait.time.length();
        ++bar.count;
      }
      if (bar.count > 0) bars.push_back(bar);
      start = bar.wait.time.end;
    }
    first = last;
  }
  return bars;
}

}  // namespace stackwire
