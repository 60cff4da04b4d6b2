#include <fmt/format.h>

#include <span>

#include "profile/formats/trace/custom_tracks.h"

namespace stackwire {

OutputGenerator wait_events(const Profile& profile, const TraceLayout& layout, ThreadIndex thread) {
  constexpr std::size_t kWaitsInAnEvent = 10'000;
  const TraceLayout::Track& track = layout.track(thread);
  for (std::span<const Wait> rest = profile[thread].waits; !rest.empty();) {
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
    co_yield fmt::format(R"({{"name":"thread_waits","cat":"__metadata","ph":"M","pid":{},"tid":{},)"
                         R"("ts":0,"args":{{"stackwire":{{"kinds":"{}","steps":[{}]}}}}}})",
                         track.pid, track.tid, kinds, fmt::join(steps, ","));
  }
}

Duration wait_resolution(const Profile& profile) {
  constexpr std::size_t kMaxBars = 20'000;
  std::size_t waits = 0;
  std::int64_t threads = 0;
  for (const Thread& thread : profile.threads) {
    waits += thread.waits.size();
    threads += thread.waits.empty() ? 0 : 1;
  }
  if (waits <= kMaxBars) return {};
  const std::int64_t stretches = std::max<std::int64_t>(kMaxBars / 2 / threads, 1);
  return (profile.end() - profile.start()) / stretches;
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
