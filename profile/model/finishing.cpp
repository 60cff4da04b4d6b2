#include "profile/model/finishing.h"

#include <algorithm>

#include "profile/base/check.h"
#include "profile/model/heap_history.h"

namespace stackwire {
namespace {

/// A live source splits a wait at the end of each batch, and may learn who ended it only in the
/// last part.
bool is_rest_of(const Wait& wait, const Wait& earlier) {
  return wait.count == 0 && wait.time.start == earlier.time.end && wait.kind == earlier.kind &&
         wait.stack == earlier.stack && wait.labels == earlier.labels &&
         (!earlier.ended_by || wait.ended_by == earlier.ended_by);
}

void settle_waits(std::vector<Wait>& waits) {
  std::ranges::stable_sort(waits, {}, [](const Wait& wait) { return wait.time.start; });
  std::vector<Wait> joined;
  for (Wait wait : waits) {
    if (!joined.empty()) wait.time.start = std::max(wait.time.start, joined.back().time.end);
    if (wait.time.length() <= Duration{}) continue;
    wait.unconfirmed = std::min(wait.unconfirmed, wait.time.length());
    if (!joined.empty() && is_rest_of(wait, joined.back())) {
      joined.back().extend(wait);
    } else {
      joined.push_back(wait);
    }
  }
  waits = std::move(joined);
}

}  // namespace

void settle_order(Batch& profile) {
  for (Thread& thread : profile.threads) {
    for (Samples& samples : thread.streams) samples.sort_by_time();
    settle_waits(thread.waits);
  }
  join_blocks(profile);
  for (Counter& counter : profile.counters) {
    std::ranges::stable_sort(counter.readings, {}, &Counter::Reading::time);
  }
}

void settle_bounds(Batch& profile) {
  for (const Thread& thread : profile.threads) {
    if (thread.watched) widen(profile.bounds, *thread.watched);
    for (std::size_t metric = 0; metric < thread.streams.size(); ++metric) {
      const Samples& samples = thread.streams[metric];
      if (samples.empty()) continue;
      STACKWIRE_ASSERT(samples.front().time <= samples.back().time);
      widen(profile.bounds, {samples.front().time, samples.back().end()});
      if (!profile.metrics[metric].overlaps()) continue;
      for (const Sample sample : samples) widen(profile.bounds, {sample.time, sample.end()});
    }
  }
  for (const Counter& counter : profile.counters) {
    STACKWIRE_ASSERT(!counter.readings.empty());
    widen(profile.bounds, {counter.readings.front().time, counter.readings.back().time});
  }
  if (!profile.bounds) {
    for (const Marker& marker : profile.markers) widen(profile.bounds, marker.time);
  }
  // Blocks may be older than a recording, so they do not move a start that is known.
  const bool has_start = profile.bounds.has_value();
  for (const Thread& thread : profile.threads) {
    for (const Block& block : thread.blocks) {
      const Timestamp last = block.released == kStillHeld ? block.allocated : block.released;
      const Timestamp start = has_start && profile.bounds ? profile.bounds->start : block.allocated;
      widen(profile.bounds, {start, std::max(start, last)});
    }
  }
  const TimeRange bounds = profile.bounds.value_or(TimeRange{});
  profile.bounds = bounds;

  // Runtimes keep markers from long before the recording, which must not stretch it.
  std::erase_if(profile.markers, [&](const Marker& marker) {
    return marker.time.end < bounds.start || marker.time.start > bounds.end;
  });
  for (Marker& marker : profile.markers) {
    marker.time = {std::max(marker.time.start, bounds.start),
                   std::min(marker.time.end, bounds.end)};
  }
  std::ranges::stable_sort(profile.markers, {}, [](const Marker& m) { return m.time.start; });
}

}  // namespace stackwire
