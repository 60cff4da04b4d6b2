#include <algorithm>

#include "profile/model/finishing.h"

namespace stackwire {
namespace {

/// A gap of this many usual intervals is not jitter: the thread was not sampled during it.
constexpr int kSpacingsInAGap = 4;
/// A busy machine samples a few times slower than requested. A larger factor means that the thread
/// slept.
constexpr int kMaxSlowdown = 6;
/// The largest slowdown of an unknown sampler, which may fire only on the kernel's tick.
constexpr int kMaxSlowdownOfUnknownSampler = 20;
/// Whatever period is asked for, a timer may be no finer than this.
constexpr Duration kCoarseTimer = std::chrono::milliseconds(2);
/// A thread with this many isolated samples gets a warning.
constexpr std::size_t kSamplesInAPattern = 20;
/// The duration of a sample when nothing else determines it, as in a profile of one sample.
constexpr Duration kLoneSample = std::chrono::milliseconds(1);
/// A median needs no more values than this.
constexpr std::size_t kSpacingsMeasured = 10'000;

struct Spacing {
  /// Zero if no two samples follow each other closely enough.
  Duration usual{};
  std::size_t samples = 0;
};

/// Two samples that are further apart than this had a sleep between them, even if most samples are:
/// an app that draws frames works for a millisecond in every sixteen.
Duration longest_spacing(const Thread& thread) {
  const Duration period = std::min(thread.nominal_period, kMaxTime / kMaxSlowdownOfUnknownSampler);
  if (period <= Duration{}) return Duration::max();
  return thread.pacing == Pacing::periodic ? std::max(period * kMaxSlowdown, kCoarseTimer)
                                           : period * kMaxSlowdownOfUnknownSampler;
}

Spacing measure_spacing(const std::vector<Timestamp>& times, Duration longest) {
  // An odd stride does not fall in step with samples that come in pairs.
  const std::size_t stride = (times.size() / kSpacingsMeasured) | 1;
  std::vector<Duration> gaps;
  for (std::size_t i = 1; i < times.size(); i += stride) {
    const Duration gap = times[i] - times[i - 1];
    if (gap > Duration{} && gap <= longest) gaps.push_back(gap);
  }
  if (gaps.empty()) return {};
  const auto median = gaps.begin() + std::ssize(gaps) / 2 - (gaps.size() % 2 == 0 ? 1 : 0);
  std::ranges::nth_element(gaps, median);
  return {*median, gaps.size() * stride};
}

void warn_of_lone_samples(Batch& profile) {
  constexpr DiagnosticKind kSparseSamples{
      "sparse_samples",
      "A thread's samples are much further apart than the sampling interval. stackwire assumes "
      "that it "
      "slept between them, and counts each as one interval. If it was busy, its time is too low."};
  add_once(profile.diagnostics, kSparseSamples());
}

/// The usual interval between each thread's samples while it runs. A thread that rarely wakes has
/// only sleep between its samples, so it uses the interval of the most sampled thread in its
/// process.
std::vector<Duration> usual_spacings(Batch& profile, MetricId metric) {
  std::vector<Duration> spacings;
  std::vector<Spacing> best_of_process(profile.processes.size());
  for (const Thread& thread : profile.threads) {
    const Spacing own = measure_spacing(thread.samples(metric).times(), longest_spacing(thread));
    spacings.push_back(own.usual);
    Spacing& best = best_of_process[index_of(thread.process)];
    if (own.samples > best.samples) best = own;
  }
  for (std::size_t i = 0; i < spacings.size(); ++i) {
    const Thread& thread = profile.threads[i];
    const Duration of_process = best_of_process[index_of(thread.process)].usual;
    const Duration nominal = thread.nominal_period;
    Duration& spacing = spacings[i];
    if (spacing == Duration{} || spacing / kSpacingsInAGap > of_process) spacing = of_process;
    if (nominal > Duration{} && (spacing == Duration{} || spacing > longest_spacing(thread))) {
      spacing = nominal;
      if (thread.pacing == Pacing::periodic && thread.samples(metric).size() >= kSamplesInAPattern)
        warn_of_lone_samples(profile);
    }
    if (spacing == Duration{}) spacing = kLoneSample;
    spacing = std::min(spacing, kMaxTime);
  }
  return spacings;
}

/// Places the CPU time of a thread's samples on the timeline. The timer fires a little early or
/// late, so a sample may borrow time to reach the next one, and the balance is carried forward. The
/// chart then has no hairline gaps, and the total remains the thread's CPU time.
class CpuTimeAccount {
 public:
  Duration spend(Duration cpu_time, Duration until_next) {
    const Duration available = std::max(balance_ + cpu_time, Duration{});
    const Duration spent = until_next <= available + cpu_time / 4 ? until_next : available;
    balance_ = std::min(available - spent, 4 * cpu_time);
    return spent;
  }

 private:
  Duration balance_{};
};

/// Ends the last sample at the end of the recording. A busy sample exactly at the end keeps its
/// duration, or it would be invisible.
Duration until_stop_at_most(const Sample& last, Duration length, Timestamp stop) {
  const bool is_cut = last.time < stop || (last.time == stop && last.stack == StackId::idle);
  return is_cut ? std::min(length, stop - last.time) : length;
}

Column<Duration> durations_of(const Batch& profile, const Thread& thread, const Samples& samples,
                              Duration spacing) {
  const std::optional<TimeRange>& bounds = profile.bounds;
  const std::vector<Timestamp>& times = samples.times();
  // While perf is finding its period, bursts of samples come much closer than the rest.
  const Duration expected = std::max(spacing, thread.nominal_period);
  Column<Duration> durations;
  durations.expect(times.size());
  // Rows such as (kernel) must not lend time to the program's functions.
  CpuTimeAccount of_code;
  CpuTimeAccount of_placeholders;
  for (std::size_t i = 0; i < times.size(); ++i) {
    const bool last = i + 1 == times.size();
    const Duration until_next = last ? Duration::max() : times[i + 1] - times[i];
    Duration length{};
    switch (thread.pacing) {
      case Pacing::observed:
      case Pacing::periodic:
        length = !last && until_next / kSpacingsInAGap < expected ? until_next : spacing;
        break;
      case Pacing::marks_idle: length = last ? spacing : until_next; break;
      case Pacing::cpu_clock: {
        const Sample sample = samples[i];
        const bool is_placeholder =
            sample.count == 0 && profile.stacks[index_of(sample.stack)].caller == StackId::idle;
        length = (is_placeholder ? of_placeholders : of_code).spend(sample.duration, until_next);
        break;
      }
      case Pacing::stated: length = std::min(samples[i].duration, until_next); break;
    }
    if (last && bounds && thread.pacing != Pacing::stated) {
      length = until_stop_at_most(samples[i], length, bounds->end);
    }
    durations.append(i, length);
  }
  return durations;
}

}  // namespace

void settle_durations(Batch& profile) {
  for (std::size_t metric = 0; metric < profile.metrics.size(); ++metric) {
    if (!profile.metrics[metric].is_on_timeline()) continue;
    const std::vector<Duration> spacings = usual_spacings(profile, MetricId(metric));
    for (std::size_t i = 0; i < profile.threads.size(); ++i) {
      Thread& thread = profile.threads[i];
      if (metric >= thread.streams.size()) continue;
      Samples& samples = thread.streams[metric];
      // A sample's value is its full CPU time, even where the timeline has no room to draw all of
      // it.
      if (thread.pacing == Pacing::cpu_clock) samples.state_durations_as_values();
      samples.set_durations(durations_of(profile, thread, samples, spacings[i]));
    }
  }
  for (Thread& thread : profile.threads) thread.pacing = Pacing::stated;
}

}  // namespace stackwire
