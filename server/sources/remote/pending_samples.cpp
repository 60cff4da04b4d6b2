#include "server/sources/remote/pending_samples.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "profile/base/budget.h"
#include "profile/base/error.h"

namespace stackwire::remote {
namespace {

constexpr DiagnosticKind kOtherClock{"other_clock",
                                     "{} uses a different clock. Its times were shifted by {:+.3f} "
                                     "s, and are accurate to within {:.1f} ms."};

/// A gap between samples counts as a suspension of the program if it exceeds both thresholds below.
/// A busy machine delays a sampler by less.
constexpr Duration kSuspension = std::chrono::milliseconds(250);
constexpr int kIntervalsInASuspension = 4;

}  // namespace

TimeRange PendingSamples::instant() {
  const Timestamp now = monotonic_now();
  return {now, now};
}

void PendingSamples::begin_run(std::string title) {
  title_ = std::move(title);
  clock_ = {};
  worst_uncertainty_ = {};
}

void PendingSamples::add(const ProfileData& piece, CopyOptions options) {
  options.shift = clock_.estimate();
  worst_uncertainty_ = std::max(worst_uncertainty_, clock_.uncertainty());
  copy_into(pending_, piece, options);
}

void PendingSamples::add_continuous(Profile piece, Duration interval, const CopyOptions& options) {
  const Duration longest = std::max(kSuspension, interval * kIntervalsInASuspension);
  const std::optional<MetricId> wall = piece.find_metric(kWallMetric);
  for (std::size_t i = 0; wall && i < piece.threads.size(); ++i) {
    if (piece.threads[i].samples(*wall).empty()) continue;
    Samples& samples = piece.threads[i].streams[index_of(*wall)];
    Column<Duration> durations;
    for (std::size_t row = 0; row < samples.size(); ++row) {
      const Sample sample = samples[row];
      const bool paused = sample.stack != StackId::idle && sample.duration > longest;
      durations.append(row, paused ? interval : sample.duration);
      if (!paused) continue;
      piece.markers.push_back(
          {"Not sampled", "Profiler", {sample.time + interval, sample.end()}, ThreadIndex(i)});
    }
    samples.set_durations(std::move(durations));
  }
  add(piece, options);
}

void PendingSamples::mark(std::string_view what, TimeRange time) {
  pending_.add_marker({fmt::format("{}: {}", title_, what), title_, time});
}

void PendingSamples::lose(std::string_view cause, std::string_view what, TimeRange time) {
  pending_.lose(cause);
  warn({cause, "{}: {}."}, what);
  mark(what, time);
}

void PendingSamples::hand_over(ProfileBuilder& batch) {
  batch = std::exchange(pending_, ProfileBuilder(Clock::monotonic));
}

void PendingSamples::state_clock() {
  if (clock_.is_shared()) return;
  using Seconds = std::chrono::duration<double>;
  using Milliseconds = std::chrono::duration<double, std::milli>;
  // Rounded up, so that the statement stays true.
  const auto worst = std::chrono::ceil<std::chrono::duration<std::int64_t, std::ratio<1, 10'000>>>(
      std::max(worst_uncertainty_, clock_.uncertainty()));
  warn(kOtherClock, Seconds(clock_.estimate()).count(), Milliseconds(worst).count());
}

ProfileBuilder read_reply(FormatReader reader, Bytes reply, ThreadIdentity identity) {
  ProfileBuilder builder;
  try {
    const budget::ExpansionLimit limit(reply.data.size());
    Input input("reply", std::move(reply), {.identity = std::move(identity)});
    reader(input, builder);
  } catch (const Error& error) {
    throw Error(fmt::format("its profile is invalid: {}", error.what()));
  }
  return builder;
}

std::optional<TimeRange> sampled_range(const Profile& piece, std::optional<ProcessIndex> process) {
  std::optional<TimeRange> range;
  for (const Thread& thread : piece.threads) {
    if (process && thread.process != *process) continue;
    for (const Samples& samples : thread.streams) {
      if (!samples.empty()) widen(range, {samples.front().time, samples.back().time});
    }
  }
  return range;
}

}  // namespace stackwire::remote
