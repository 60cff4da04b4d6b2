#include "profile/query/fibers.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace stackwire {
namespace {

constexpr DiagnosticKind kTooManyFibers{"too_many_fibers",
                                        "There are {} fibers, and only the {} busiest have their "
                                        "own tracks. The others are shown on their threads."};

using FiberKey = std::pair<ProcessIndex, LabelId>;

/// A sample may be delayed by this many times its duration, so that it follows the previous one.
constexpr int kMaxDelayInLengths = 4;

std::optional<LabelId> fiber_of(const Profile& profile, const Sample& sample) {
  for (const LabelId label : profile[sample.labels]) {
    if (profile[label].key == kFiberKey) return label;
  }
  return std::nullopt;
}

std::vector<FiberKey> busiest_fibers(const Profile& profile) {
  std::map<FiberKey, std::int64_t> busy;
  for (const Thread& thread : profile.threads) {
    for (const Sample sample : thread.samples(profile.metric_of(thread))) {
      if (const auto fiber = fiber_of(profile, sample))
        busy[{thread.process, *fiber}] += sample.weight();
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
    profile.diagnostics.push_back(kTooManyFibers(fibers.size(), kMaxFiberTracks));
    fibers.resize(kMaxFiberTracks);
  }
  // Shorter names first, which puts numbers in their order.
  std::ranges::sort(fibers, {}, [&](const FiberKey& key) {
    const std::string_view name = profile[key.second].value;
    return std::tuple(key.first, name.size(), name);
  });

  std::map<FiberKey, std::vector<Samples>> moved;
  for (const FiberKey& fiber : fibers) moved[fiber].resize(profile.metrics.size());
  std::set<std::uint64_t> tids;
  for (Thread& thread : profile.threads) {
    tids.insert(thread.tid);
    for (std::size_t metric = 0; metric < thread.streams.size(); ++metric) {
      for (const Sample sample : std::exchange(thread.streams[metric], {})) {
        const std::optional<LabelId> fiber = fiber_of(profile, sample);
        const auto track = fiber ? moved.find({thread.process, *fiber}) : moved.end();
        (track == moved.end() ? thread.streams : track->second)[metric].push_back(sample);
      }
    }
  }

  // Above the ids that Linux gives, so that no track is taken for a thread of another source.
  std::uint64_t tid = 5'000'000;
  for (const FiberKey& fiber : fibers) {
    while (tids.contains(++tid)) {
    }
    for (Samples& samples : moved[fiber])
      samples = one_after_another(std::move(samples), profile.end());
    profile.threads.push_back({.process = fiber.first,
                               .tid = tid,
                               .name = "Fiber " + profile[fiber.second].value,
                               .pacing = Pacing::stated,
                               .streams = std::move(moved[fiber])});
  }
  return profile;
}

}  // namespace stackwire
