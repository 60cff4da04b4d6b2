#include "profile/model/merge.h"

#include <algorithm>
#include <set>

#include "profile/model/copy.h"

namespace stackwire {
namespace {

/// A file does not say which machine or boot its monotonic clock is of. Further apart than this,
/// it is another one, or else the gap would hide both profiles.
constexpr Duration kFurthestAligned = std::chrono::hours(1);

bool has_no_times(const Profile& profile) {
  return profile.start() == Timestamp{} && profile.end() == Timestamp{};
}

bool same_clock(const Profile& a, const Profile& b) {
  if (a.clock != b.clock || a.clock == Clock::none) return false;
  if (std::max(a.start(), b.start()) - std::min(a.end(), b.end()) > kFurthestAligned) return false;
  if (a.clock != Clock::own) return true;
  // One process keeps to one origin.
  return a.format == b.format && !a.processes.empty() && !b.processes.empty() &&
         a.processes.front().pid != 0 && a.processes.front().pid == b.processes.front().pid;
}

/// For each profile, the first that shares its clock. One with no times fits any.
std::vector<std::size_t> clock_groups(const std::vector<Profile>& profiles) {
  const auto first_timed = std::ranges::find_if_not(profiles, has_no_times);
  const std::size_t first = first_timed == profiles.end() ? 0 : first_timed - profiles.begin();
  std::vector<std::size_t> groups(profiles.size(), first);
  for (std::size_t i = first + 1; i < profiles.size(); ++i) {
    if (has_no_times(profiles[i])) continue;
    std::size_t other = first;
    while (other < i &&
           (has_no_times(profiles[other]) || !same_clock(profiles[other], profiles[i])))
      ++other;
    groups[i] = other < i ? groups[other] : i;
  }
  return groups;
}

/// Whether `profile` only has more threads of the process that `merged` got last under its pid.
bool continues_process(const Profile& merged, const Profile& profile) {
  if (profile.processes.size() != 1 || profile.processes.front().pid == 0) return false;
  const Process& process = profile.processes.front();
  std::set<std::uint64_t> tids;
  for (const Thread& thread : profile.threads) tids.insert(thread.tid);
  return std::ranges::none_of(merged.threads, [&](const Thread& thread) {
    const Process& known = merged[thread.process];
    return known.pid == process.pid && (known.name != process.name || tids.contains(thread.tid));
  });
}

/// As `go tool pprof` merges: the first file's header, with all the durations added up.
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
  std::vector<Timestamp> starts(profiles.size(), Timestamp::max());
  for (std::size_t i = 0; i < profiles.size(); ++i) {
    if (!has_no_times(profiles[i]))
      starts[groups[i]] = std::min(starts[groups[i]], profiles[i].start());
  }
  const bool aligned = share_clock(profiles);
  ProfileBuilder builder(aligned ? profiles[groups.front()].clock : Clock::own);
  builder.set_format(profiles.front().format);
  builder.set_pprof_header(joint_pprof_header(profiles));
  if (!aligned) builder.warn("The profiles share no clock, so they were started together.");
  for (std::size_t i = 0; i < profiles.size(); ++i) {
    Profile profile = std::move(profiles[i]);
    if (profile.format != builder.draft().format) builder.set_format("mixed");
    if (profile.clock == Clock::none) builder.set_clock(Clock::none);
    const bool timed = !has_no_times(profile);
    if (!timed) profile.bounds.reset();
    // A profile without samples has `cpu` only as a stand-in, which must not become the default.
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
