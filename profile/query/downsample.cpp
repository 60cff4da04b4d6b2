#include "profile/query/downsample.h"

#include <algorithm>
#include <span>
#include <utility>
#include "profile/model/function_stacks.h"
#include "profile/query/time_chart.h"

namespace stackwire {
namespace {

constexpr DiagnosticKind kMetricsDropped{
    "metrics_dropped",
    "Downsampling kept only the metric {}. Use the original profile for the others."};
constexpr DiagnosticKind kDownsampled{
    "downsampled",
    "Downsampled from {} samples to {}, to stay within {} flame chart entries. Percentages are "
    "preserved, but calls shorter than {:.3g} ms are not reliable."};

/// Frames beyond this depth are not drawn, so they are not counted.
constexpr std::size_t kFramesWeighed = 1000;

void absorb(Sample& sum, const Sample& sample) {
  if (sum.value != kNoValue || sample.value != kNoValue) sum.value = sum.weight() + sample.weight();
  sum.duration += sample.duration;
  sum.count += sample.count;
}

/// Chooses the sample that represents each interval of a thread. Taking every nth sample would
/// alias with a program's loops. Instead, each function and label has an account of the time that
/// it used but has not been shown with, and the sample that settles the most of that is chosen.
class ShareKeeper {
 public:
  explicit ShareKeeper(const Profile& profile)
      : profile_(profile), accounts_(2 * profile.functions.size() + profile.labels.size()) {}

  /// Merges the samples into one. Their durations must be set.
  Sample join(std::span<const Sample> samples) {
    Sample sum = samples.front();
    for (const Sample& sample : samples.subspan(1)) absorb(sum, sample);
    const Duration total = sum.duration;
    for (const Sample& sample : samples) {
      for_each_account(sample, [&](double& owed) { owed += seconds(sample.duration); });
    }
    const Sample chosen = *std::ranges::max_element(samples, {}, [&](const Sample& sample) {
      double gain = 0;  // How much it lowers the sum of the accounts' squares.
      for_each_account(sample, [&](double owed) { gain += owed - seconds(total) / 2; });
      return gain;
    });
    for_each_account(chosen, [&](double& owed) { owed -= seconds(total); });
    sum.stack = chosen.stack;
    sum.labels = chosen.labels;
    sum.repaired = chosen.repaired;
    return sum;
  }

  void start_thread() { ++thread_; }

 private:
  struct Account {
    double owed = 0;
    std::size_t thread = 0;
    std::size_t visit = 0;
  };

  static double seconds(Duration length) { return std::chrono::duration<double>(length).count(); }

  /// Visits, once each, the accounts that a sample pays into: the total time of each of its
  /// functions, the self time of the innermost, and each of its labels.
  void for_each_account(const Sample& sample, const auto& use) {
    const auto visit = [&, number = ++visits_](std::size_t index) {
      Account& account = accounts_[index];
      if (account.thread != thread_) account = {.thread = thread_};
      if (std::exchange(account.visit, number) != number) use(account.owed);
    };
    const std::size_t frames = profile_.functions.size();
    visit(frames + index_of(profile_.function_of(sample.stack)));
    StackId stack = sample.stack;
    for (std::size_t depth = 0; stack != StackId::idle && depth < kFramesWeighed; ++depth) {
      visit(index_of(profile_.function_of(stack)));
      stack = profile_[stack].caller;
    }
    for (const LabelId label : profile_[sample.labels]) visit(2 * frames + index_of(label));
  }

  const Profile& profile_;
  std::vector<Account> accounts_;
  std::size_t thread_ = 0;
  std::size_t visits_ = 0;
};

Samples downsampled(const Samples& samples, Duration stretch, ShareKeeper& shares) {
  shares.start_thread();
  Samples result;
  std::vector<Sample> group;
  for (const Sample sample : samples) {
    if (sample.stack == StackId::idle) continue;
    if (!group.empty() && sample.end() - group.front().time > stretch) {
      result.push_back(shares.join(group));
      group.clear();
    }
    if (!group.empty() && group.back().stack == sample.stack &&
        group.back().labels == sample.labels) {
      absorb(group.back(), sample);
    } else {
      group.push_back(sample);
    }
  }
  if (!group.empty()) result.push_back(shares.join(group));
  return result;
}

std::size_t entries_of(const Samples& samples, const FunctionStacks& stacks) {
  std::size_t entries = 0;
  Sample before;
  for (const Sample sample : samples) {
    StackId old = before.end() == sample.time ? stacks(before.stack) : StackId::idle;
    std::size_t fresh = 0;
    // A caller's id is below its callees', so the higher of the two is never their ancestor.
    for (StackId now = stacks(sample.stack);
         now != old && now != StackId::idle && fresh < kFramesWeighed;) {
      fresh += now > old ? 1 : 0;
      StackId& deeper = now > old ? now : old;
      deeper = stacks.caller_of(deeper);
    }
    entries += std::max<std::size_t>(fresh, 1);
    before = sample;
  }
  return entries;
}

using RealDuration = std::chrono::duration<double, std::nano>;

/// The mean length of the drawn samples, and their number.
std::pair<RealDuration, std::size_t> mean_length(TimeChart& chart) {
  RealDuration sum(1);
  std::size_t count = 0;
  for (const ThreadIndex thread : chart.selection().threads()) {
    for (const Sample sample : chart.samples(thread)) {
      if (sample.stack != StackId::idle) sum += sample.duration;
      ++count;
    }
  }
  return {sum / count, count};
}

/// Removes the timestamps that samples of a non-time metric were given only to be drawn.
Samples without_times(const Samples& drawn, Timestamp start) {
  Samples samples;
  for (Sample sample : drawn) {
    sample.time = start;
    sample.duration = {};
    samples.push_back(sample);
  }
  return samples;
}

/// Gives `result`, a copy of the chart's profile, samples of which none spans more than `stretch`.
/// Returns the number of their entries.
std::size_t downsample_threads(TimeChart& chart, const FunctionStacks& stacks, Duration stretch,
                               Profile& result) {
  ShareKeeper shares(chart.profile());
  std::size_t entries = 0;
  for (const ThreadIndex thread : chart.selection().threads()) {
    Samples samples = downsampled(chart.samples(thread), stretch, shares);
    entries += entries_of(samples, stacks);
    std::vector<Samples>& streams = result.threads[index_of(thread)].streams;
    streams.resize(result.metrics.size());
    for (std::size_t metric = 0; metric < streams.size(); ++metric) {
      // Suspended tasks, like waits, are not drawn as the thread's samples, so they are kept.
      if (!result.metrics[metric].overlaps()) streams[metric] = {};
    }
    if (!chart.shows_real_time()) result.threads[index_of(thread)].blocks.clear();
    streams[index_of(chart.metric_of(thread))] =
        chart.shows_real_time() ? std::move(samples) : without_times(samples, result.start());
  }
  return entries;
}

}  // namespace

std::size_t count_entries(const Selection& selection) {
  const FunctionStacks stacks(selection.profile());
  TimeChart chart(selection);
  std::size_t entries = 0;
  for (const ThreadIndex thread : selection.threads())
    entries += entries_of(chart.samples(thread), stacks);
  return entries;
}

std::shared_ptr<const Profile> downsample(const Selection& selection, std::size_t max_entries) {
  std::size_t entries = max_entries == 0 ? 0 : count_entries(selection);
  if (entries <= max_entries) return nullptr;

  const std::optional<Profile> part =
      selection.is_whole() ? std::nullopt : std::optional(selection.copy());
  const Selection source(part ? *part : selection.profile());
  auto result = std::make_shared<Profile>(source.profile());
  const FunctionStacks stacks(source.profile());
  TimeChart chart(source);
  auto [stretch, rows] = mean_length(chart);
  const Duration span = chart.bounds().length();
  // Samples that lie further apart have less in common, so the first guess can fall short.
  while (entries > max_entries && stretch < span) {
    const double excess = static_cast<double>(entries) / static_cast<double>(max_entries);
    stretch = std::min<RealDuration>(stretch * excess * 1.2, span);
    entries = downsample_threads(chart, stacks, std::chrono::ceil<Duration>(stretch), *result);
  }
  if (result->metrics.size() > 1) {
    result->diagnostics.push_back(kMetricsDropped(source.metric().name));
  }
  result->diagnostics.push_back(
      kDownsampled(rows, result->sample_rows(), max_entries, stretch.count() / 1e6));
  return result;
}

}  // namespace stackwire
