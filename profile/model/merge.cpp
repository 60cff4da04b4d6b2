#include "profile/model/merge.h"

#include <algorithm>
#include <map>
#include <set>

#include "profile/base/check.h"
#include "profile/model/copy.h"

namespace stackwire {
namespace {

constexpr DiagnosticKind kNoSharedClock{
    "no_shared_clock",
    "The profiles use different clocks or were recorded far apart, so their starts were aligned. "
    "Do not compare the order of events between them."};

/// Profiles keep their offset only if the gap between them is at most this many times their
/// combined length, or `kCloseInTime`. A longer gap would leave the timeline almost empty. It may
/// also be false, since a file does not say which machine or boot its monotonic clock belongs to.
constexpr int kLongestGapInLengths = 2;
constexpr Duration kCloseInTime = std::chrono::seconds(1);

bool has_no_times(const Profile& profile) {
  return profile.start() == Timestamp{} && profile.end() == Timestamp{};
}

bool same_clock(const Profile& a, const Profile& b) {
  if (a.clock != b.clock || a.clock == Clock::none) return false;

  if (a.clock != Clock::own) return true;
  // Two profiles of the same process have the same time origin.
  return a.format == b.format && !a.processes.empty() && !b.processes.empty() &&
         a.processes.front().pid != 0 && a.processes.front().pid == b.processes.front().pid;
}

bool are_close(TimeRange earlier, TimeRange later) {
  const Duration gap = later.start - earlier.end;
  return gap <= kCloseInTime || gap / kLongestGapInLengths - earlier.length() <= later.length();
}

/// For each profile, the index of the earliest one that was recorded with it. A profile without
/// timestamps fits any group.
std::vector<std::size_t> clock_groups(const std::vector<Profile>& profiles) {
  std::vector<std::size_t> timed;
  for (std::size_t i = 0; i < profiles.size(); ++i) {
    if (!has_no_times(profiles[i])) timed.push_back(i);
  }
  if (timed.empty()) return std::vector<std::size_t>(profiles.size());
  std::ranges::stable_sort(timed, {}, [&](std::size_t i) { return profiles[i].start(); });
  std::vector<std::size_t> groups(profiles.size(), profiles.size());
  std::map<std::size_t, TimeRange> extents;
  for (const std::size_t i : timed) {
    const TimeRange own{profiles[i].start(), profiles[i].end()};
    auto group = std::ranges::find_if(extents, [&](const auto& entry) {
      return same_clock(profiles[entry.first], profiles[i]) && are_close(entry.second, own);
    });
    if (group == extents.end()) group = extents.emplace(i, own).first;
    group->second.end = std::max(group->second.end, own.end);
    groups[i] = group->first;
  }
  std::ranges::replace(groups, profiles.size(), std::size_t{groups[std::ranges::min(timed)]});
  return groups;
}

/// Whether `profile` only adds threads to the last process in `merged` that has its pid.
bool continues_process(const Batch& merged, const Profile& profile) {
  if (profile.processes.size() != 1 || profile.processes.front().pid == 0) return false;
  const Process& process = profile.processes.front();
  std::set<std::uint64_t> tids;
  for (const Thread& thread : profile.threads) tids.insert(thread.tid);
  return std::ranges::none_of(merged.threads, [&](const Thread& thread) {
    const Process& known = merged[thread.process];
    return known.pid == process.pid && (known.name != process.name || tids.contains(thread.tid));
  });
}

/// Merges headers as `go tool pprof` does: it takes the first, and adds up the durations.
std::optional<PprofHeader> joint_pprof_header(const std::vector<Profile>& profiles) {
  std::optional<PprofHeader> joint;
  for (const Profile& profile : profiles) {
    if (!profile.pprof) return std::nullopt;
    if (joint) {
      joint->duration_nanos =
          std::min(joint->duration_nanos + profile.pprof->duration_nanos, kMaxTime.count());
    } else {
      joint = profile.pprof;
    }
  }
  return joint;
}

}  // namespace

bool share_clock(const std::vector<Profile>& profiles) {
  const std::vector<std::size_t> groups = clock_groups(profiles);
  return std::ranges::adjacent_find(groups, std::not_equal_to()) == groups.end();
}

Profile merge(std::vector<Profile> profiles) {
  if (profiles.empty()) return ProfileBuilder().finish();
  if (profiles.size() == 1) return std::move(profiles.front());

  const std::vector<std::size_t> groups = clock_groups(profiles);
  STACKWIRE_ASSERT(std::ranges::max(groups) < profiles.size());
  std::vector<Timestamp> starts(profiles.size(), Timestamp::max());
  for (std::size_t i = 0; i < profiles.size(); ++i) {
    if (!has_no_times(profiles[i]))
      starts[groups[i]] = std::min(starts[groups[i]], profiles[i].start());
  }
  const bool aligned = share_clock(profiles);
  ProfileBuilder builder(aligned ? profiles[groups.front()].clock : Clock::own);
  builder.set_format(profiles.front().format);
  builder.set_pprof_header(joint_pprof_header(profiles));
  if (!aligned) builder.warn(kNoSharedClock());
  for (std::size_t i = 0; i < profiles.size(); ++i) {
    Profile profile = std::move(profiles[i]);
    if (profile.format != builder.draft().format) builder.set_format("mixed");
    if (profile.clock == Clock::none) builder.set_clock(Clock::none);
    const bool timed = !has_no_times(profile);
    if (!timed) profile.bounds.reset();
    // A profile without samples has `cpu` only as a placeholder, which must not become the default
    // metric.
    if (profile.sample_rows() == 0 && !profile.pprof) {
      profile.metrics.clear();
      for (Thread& thread : profile.threads) thread.streams.clear();
    }
    copy_into(builder, profile,
              {.shift = timed ? starts[groups.front()] - starts[groups[i]] : Duration{},
               .processes_apart = !aligned || !continues_process(builder.draft(), profile)});
  }
  return std::move(builder).finish();
}

}  // namespace stackwire
