#include "profile/model/merge.h"

#include "profile/model/copy.h"

namespace stackwire {

Profile merge(std::vector<Profile> profiles) {
  if (profiles.empty()) return ProfileBuilder().finish();
  if (profiles.size() == 1) return std::move(profiles.front());

  const Clock clock = profiles.front().clock;
  const Timestamp start = profiles.front().start();
  ProfileBuilder builder(clock);
  builder.set_format(profiles.front().format);
  for (Profile& profile : profiles) {
    const bool aligned = profile.clock == clock && clock != Clock::none;
    if (!aligned) builder.warn("The profiles share no clock, so they were started together.");
    if (profile.format != builder.draft().format) builder.set_format("mixed");
    copy_into(builder, profile,
              {.shift = aligned ? Duration{} : start - profile.start(), .processes_apart = true});
    profile = {};
  }
  return std::move(builder).finish();
}

}  // namespace stackwire
