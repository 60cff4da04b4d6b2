#include "profile/query/memory_summary.h"

#include <cmath>
#include <map>
#include <set>

#include "profile/model/counter_names.h"
#include "profile/model/own_code.h"

namespace stackwire {
namespace {

/// Adds up the resident memory of the processes, each of which counts until its last reading.
std::optional<std::int64_t> highest_resident_sum(const Selection& selection) {
  std::vector<Block> stretches;
  for (const Counter& counter : selection.counters()) {
    if (counter.name != kResidentCounter) continue;
    for (std::size_t i = 0; i < counter.readings.size(); ++i) {
      const auto& [time, bytes] = counter.readings[i];
      const bool is_last = i + 1 == counter.readings.size();
      stretches.push_back({.allocated = time,
                           .released = is_last ? time + Duration(1) : counter.readings[i + 1].time,
                           .bytes = std::clamp<std::int64_t>(bytes, 0, kMaxTotal)});
    }
  }
  if (stretches.empty()) return std::nullopt;
  return highest_step(heap_steps(stretches, selection.bounds().start)).bytes;
}

bool has_all_blocks_of_its_processes(const Selection& selection) {
  const Profile& profile = selection.profile();
  std::set<ProcessIndex> processes;
  for (const ThreadIndex thread : selection.threads()) processes.insert(profile[thread].process);
  for (std::size_t i = 0; i < profile.threads.size(); ++i) {
    const Thread& thread = profile.threads[i];
    if (!processes.contains(thread.process)) continue;
    const bool is_selected = std::ranges::binary_search(selection.threads(), ThreadIndex(i));
    for (const Block& block : thread.blocks) {
      if (!is_selected || !selection.passes(Sample{.stack = block.stack, .labels = block.labels}))
        return false;
    }
  }
  return true;
}

/// The innermost frame of own code in each stack, by `StackId`, or `StackId::idle` if there is
/// none.
std::vector<StackId> innermost_own_frames(const Profile& profile,
                                          std::span<const std::string> own_paths) {
  const std::vector<bool> is_own = own_functions(profile, own_paths);
  std::vector<StackId> frames(profile.stacks.size());
  for (std::size_t i = 1; i < frames.size(); ++i) {
    frames[i] = is_own[index_of(profile.function_of(StackId(i)))]
                    ? StackId(i)
                    : frames[index_of(profile.stacks[i].caller)];
  }
  return frames;
}

double largest_share(const MemorySummary::Figures& part, const MemorySummary::Figures& total) {
  // Shares are relative to at least the peak, so that a tiny leak or mapping does not rank first.
  const std::int64_t peak = total[1].bytes;
  double share = 0;
  for (std::size_t i = 0; i < part.size(); ++i) {
    share = std::max(share, static_cast<double>(part[i].bytes) /
                                static_cast<double>(std::max({total[i].bytes, peak, 1L})));
  }
  return share;
}

}  // namespace

std::int64_t MemorySummary::Estimate::standard_error() const {
  return std::llround(1024 * std::sqrt(std::max(variance, 0.0)));
}

std::optional<MemorySummary> summarize_memory(const Selection& selection,
                                              std::span<const std::string> own_paths) {
  const Profile& profile = selection.profile();
  if (std::ranges::all_of(selection.threads(),
                          [&](ThreadIndex thread) { return profile[thread].blocks.empty(); }))
    return std::nullopt;

  MemorySummary summary{.peak_time = selection.heap_peak().time - profile.start()};
  std::map<StackId, MemorySummary::Figures> of_stack;
  const auto add = [](MemorySummary::Estimate& sum, std::int64_t bytes, double variance) {
    sum.bytes += bytes;
    sum.variance += variance;
  };
  for (std::size_t i = 0; i < MemorySummary::kMetrics.size(); ++i) {
    const std::optional<MetricId> metric = profile.find_metric(MemorySummary::kMetrics[i]);
    summary.has_metric[i] = metric.has_value();
    if (!metric) continue;
    for (const ThreadIndex thread : selection.threads()) {
      for (const Block& block : selection.blocks_of_metric(thread, *metric)) {
        add(summary.total[i], block.bytes, static_cast<double>(block.variance));
        add(of_stack[block.stack][i], block.bytes, static_cast<double>(block.variance));
      }
    }
  }

  // One function can have several ids, as in the processes of a build.
  std::map<std::tuple<std::string_view, std::string_view, std::uint32_t>, std::size_t> places;
  const std::vector<StackId> own_frames = innermost_own_frames(profile, own_paths);
  for (const auto& [stack, figures] : of_stack) {
    if (stack == StackId::idle) continue;
    const StackId own = own_frames[index_of(stack)];
    const Location& location =
        profile.location_of(own != StackId::idle ? own : own_frame(profile, stack).stack);
    const Function& function = profile[location.function];
    const auto [place, is_new] =
        places.try_emplace({function.name, function.url, location.line}, summary.sites.size());
    if (is_new) summary.sites.push_back({function, location.line});
    for (std::size_t i = 0; i < figures.size(); ++i)
      add(summary.sites[place->second].figures[i], figures[i].bytes, figures[i].variance);
  }
  const std::size_t shown = std::ranges::find(MemorySummary::kMetrics, selection.metric().name) -
                            MemorySummary::kMetrics.begin();
  std::ranges::stable_sort(summary.sites, std::greater(), [&](const MemorySummary::Site& site) {
    return std::pair(shown < site.figures.size() ? site.figures[shown].bytes : 0,
                     largest_share(site.figures, summary.total));
  });
  if (has_all_blocks_of_its_processes(selection))
    summary.resident_peak = highest_resident_sum(selection);
  return summary;
}

}  // namespace stackwire
