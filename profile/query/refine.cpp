#include "profile/query/refine.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "profile/formats/source_map/source_map.h"
#include "profile/query/fibers.h"

namespace stackwire {
namespace {

/// For each tag, whether a sample with it in `field` is kept. Warns of a name that no sample has.
std::vector<bool> kept_tags(const Profile& profile, const std::vector<std::string>& wanted,
                            TagId Sample::* field, std::string_view what, ProfileBuilder& builder) {
  std::vector<bool> kept(profile.tags.size(), wanted.empty());
  if (wanted.empty()) return kept;
  std::vector<bool> used(profile.tags.size());
  for (const Thread& thread : profile.threads) {
    for (const Sample sample : thread.samples) used[index_of(sample.*field)] = true;
  }
  std::set<std::string_view> present;
  for (std::size_t tag = 1; tag < kept.size(); ++tag) {
    if (used[tag]) present.insert(profile.tags[tag]);
    kept[tag] = std::ranges::count(wanted, profile.tags[tag]) > 0;
  }
  for (const std::string& name : wanted) {
    if (present.contains(name)) continue;
    builder.warn(fmt::format("No sample has the {} '{}'. The profile has {}{}.", what, name,
                             present.empty() ? "none" : "", fmt::join(present, ", ")));
  }
  return kept;
}

Profile filter_and_restore(Profile profile, const Refinement& refinement) {
  const auto& [vm_tags, user_tags, from, to, source_maps, by_fiber] = refinement;
  if (vm_tags.empty() && user_tags.empty() && !from && !to && source_maps.empty()) return profile;

  ProfileBuilder builder(profile.clock);
  builder.set_format(profile.format);
  CopyOptions options{.processes_apart = true};
  options.keep = [vm = kept_tags(profile, vm_tags, &Sample::vm_tag, "VM tag", builder),
                  user = kept_tags(profile, user_tags, &Sample::user_tag, "user tag", builder)](
                     const Sample& sample) {
    return vm[index_of(sample.vm_tag)] && user[index_of(sample.user_tag)];
  };
  if (from || to) {
    const Timestamp start = profile.start() + from.value_or(Duration{});
    options.window = {start,
                      to ? profile.start() + *to : std::max(start, profile.end()) + Duration(1)};
    if (start >= profile.end()) {
      const std::chrono::duration<double> length = profile.end() - profile.start();
      builder.warn(fmt::format("The window starts after the profile, which lasts {:.3f} s.",
                               length.count()));
    }
  }
  restore_sources(profile, source_maps, options, builder);
  copy_into(builder, profile, options);
  return std::move(builder).finish();
}

}  // namespace

Profile refine(Profile profile, const Refinement& refinement) {
  profile = filter_and_restore(std::move(profile), refinement);
  return refinement.by_fiber ? by_fiber(std::move(profile)) : std::move(profile);
}

}  // namespace stackwire
