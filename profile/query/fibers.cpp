#include "profile/query/fibers.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace stackwire {
namespace {

using FiberKey = std::pair<ProcessIndex, TagId>;

/// How many of its own lengths a sample may be put off, to follow the one before it.
constexpr int kMaxDelayInLengths = 4;

std::vector<FiberKey> busiest_fibers(const Profile& profile) {
  std::map<FiberKey, Duration> busy;
  for (const Thread& thread : profile.threads) {
    for (const Sample sample : thread.samples) {
      if (sample.fiber != TagId::none) busy[{thread.process, sample.fiber}] += sample.duration;
    }
  }
  std::vector<FiberKey> fibers;
  fibers.reserve(busy.size());
  for (const auto& [fiber, time] : busy) fibers.push_back(fiber);
  std::ranges::stable_sort(fibers, std::greater(), [&](const FiberKey& key) { return busy[key]; });
  return fibers;
}

/// A fiber can be sampled on one thread while its sample from another still lasts. Cutting that one
/// short would understate the fiber, so the later sample waits its turn.
Samples one_after_another(Samples samples, Timestamp stop) {
  samples.sort_by_time();
  Samples queued;
  std::optional<Sample> last;
  for (Sample sample : samples) {
    if (last) {
      const Duration overlap = std::max(last->end() - sample.time, Duration{});
      const Duration patience = std::min(sample.duration, kMaxTime / kMaxDelayInLengths);
      const Duration delay =
          std::min({overlap, patience * kMaxDelayInLengths, stop - sample.end()});
      sample.time = std::max(sample.time + delay, last->time);
      sample.duration = std::min(sample.duration, stop - sample.time);
      last->duration = std::min(last->duration, sample.time - last->time);
      queued.push_back(*last);
    }
    last = sample;
  }
  if (last) queued.push_back(*last);
  return queued;
}

}  // namespace

Profile by_fiber(Profile profile) {
  std::vector<FiberKey> fibers = busiest_fibers(profile);
  if (fibers.size() > kMaxFiberTracks) {
    profile.warnings.push_back(
        fmt::format("Of {} fibers, the {} busiest have tracks. The rest stay on their threads.",
                    fibers.size(), kMaxFiberTracks));
    fibers.resize(kMaxFiberTracks);
  }
  // Shorter names first, which puts numbers in their order.
  std::ranges::sort(fibers, {}, [&](const FiberKey& key) {
    const std::string_view name = profile[key.second];
    return std::tuple(key.first, name.size(), name);
  });

  std::map<FiberKey, Samples> moved;
  for (const FiberKey& fiber : fibers) moved[fiber];
  std::set<std::uint64_t> tids;
  for (Thread& thread : profile.threads) {
    tids.insert(thread.tid);
    for (const Sample sample : std::exchange(thread.samples, {})) {
      const auto track = moved.find({thread.process, sample.fiber});
      (track == moved.end() ? thread.samples : track->second).push_back(sample);
    }
  }

  // Above the ids that Linux gives, so that no track is taken for a thread of another source.
  std::uint64_t tid = 5'000'000;
  for (const FiberKey& fiber : fibers) {
    while (tids.contains(++tid)) {
    }
    profile.threads.push_back(
        {.process = fiber.first,
         .tid = tid,
         .name = "Fiber " + profile[fiber.second],
         .pacing = Pacing::stated,
         .samples = one_after_another(std::move(moved[fiber]), profile.end())});
  }
  return profile;
}

}  // namespace stackwire
