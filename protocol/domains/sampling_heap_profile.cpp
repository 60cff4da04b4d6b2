// Decides which bytes of a recording DevTools' Memory panel is shown, and under which headings.
#include <fmt/core.h>

#include <set>

#include "profile/formats/cpuprofile/cpuprofile.h"
#include "protocol/domains/domain.h"

namespace stackwire::cdp {
namespace {

constexpr DiagnosticKind kProfileWithoutMemory{"profile_without_memory",
                                               "This profile has no memory samples."};
constexpr DiagnosticKind kNoResidentGrowth{"no_resident_growth",
                                           "No growth of resident memory was sampled."};
constexpr const char* kGrowthHeading = "(resident growth: allocations were not sampled)";

std::string_view metric_asked_for(const HeapSamplingState& state) {
  return state.includes_freed ? kAllocSpaceMetric : kInuseSpaceMetric;
}

std::string heap_profile_of_file(const Profile& profile, const HeapSamplingState& state,
                                 Wording wording) {
  const Selection whole(profile);
  std::optional<MetricId> metric = metric_for_heap_profile(whole);
  if (!metric) return heap_profile_saying(wording(kProfileWithoutMemory()));
  const std::optional<MetricId> asked = profile.find_metric(metric_asked_for(state));
  if (asked && profile[*metric].name != kResidentGrowthMetric) metric = asked;
  const std::string& name = profile[*metric].name;
  HeapBranch branch = heap_branch(whole, *metric);
  if (metric != asked)
    branch.heading = name == kResidentGrowthMetric ? kGrowthHeading : fmt::format("({})", name);
  return write_heap_branches(profile, {std::move(branch)}, name).join();
}

/// The resident memory growth of the processes whose allocations are not sampled.
HeapBranch growth_branch(const Profile& profile, MetricId metric, Timestamp since) {
  std::set<std::int64_t> with_blocks;
  for (const Thread& thread : profile.threads) {
    if (!thread.blocks.empty()) with_blocks.insert(profile[thread.process].pid);
  }
  HeapBranch branch{kGrowthHeading};
  for (const Thread& thread : profile.threads) {
    if (with_blocks.contains(profile[thread.process].pid)) continue;
    for (const Sample sample : thread.samples(metric)) {
      if (sample.time >= since) branch.sizes.emplace_back(sample.stack, sample.value);
    }
  }
  return branch;
}

std::string heap_profile_of_program(const Profile& profile, const HeapSamplingState& state,
                                    Wording wording) {
  const bool has_all = state.includes_freed && profile.find_metric(kAllocSpaceMetric);
  HeapBranch since_start{has_all ? "" : "(since Start)"};
  HeapBranch before_start{"(before Start)"};
  HeapBranch at_exit{"(held at exit)"};
  for (const Thread& thread : profile.threads) {
    for (const Block& block : thread.blocks) {
      if (block.kind != BlockKind::heap || block.bytes <= 0) continue;
      const bool is_new = block.allocated >= state.since;
      const auto size = std::pair(block.stack, block.bytes);
      if (has_all) {
        if (is_new) since_start.sizes.push_back(size);
      } else if (block.released == kStillHeld) {
        (is_new ? since_start : before_start).sizes.push_back(size);
      } else if (block.is_leaked && block.released >= state.since) {
        at_exit.sizes.push_back(size);
      }
    }
  }
  std::vector<HeapBranch> branches = {std::move(since_start), std::move(before_start),
                                      std::move(at_exit)};
  const std::optional<MetricId> growth = profile.find_metric(kResidentGrowthMetric);
  if (growth) branches.push_back(growth_branch(profile, *growth, state.since));
  if (profile.find_metric(kInuseSpaceMetric)) {
    return write_heap_branches(profile, std::move(branches),
                               std::string(has_all ? kAllocSpaceMetric : kInuseSpaceMetric))
        .join();
  }
  if (!growth || branches.back().sizes.empty())
    return heap_profile_saying(wording(kNoResidentGrowth()));
  return write_heap_branches(profile, std::move(branches), std::string(kResidentGrowthMetric))
      .join();
}

}  // namespace

std::string sampling_heap_profile(const Profile& profile, const HeapSamplingState& state,
                                  bool is_live, Wording wording) {
  return is_live ? heap_profile_of_program(profile, state, wording)
                 : heap_profile_of_file(profile, state, wording);
}

std::string heap_profile_saying(std::string_view sentence) {
  ProfileBuilder builder;
  const FunctionId row = builder.function({.kind = FunctionKind::label, .name = sentence});
  // DevTools leaves out a row that has no bytes.
  const HeapBranch branch{.sizes = {{builder.stack(StackId::idle, row), 1}}};
  const Profile profile = std::move(builder).finish();
  return write_heap_branches(profile, {branch}, std::string(kInuseSpaceMetric)).join();
}

}  // namespace stackwire::cdp
