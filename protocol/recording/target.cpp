#include "protocol/recording/target.h"

#include <algorithm>

namespace stackwire {

Target live_target(std::unique_ptr<Source> source) {
  auto sampler = std::make_shared<Sampler>(std::move(source));
  return {.info = [sampler] { return sampler->source().info(); }, .live = {sampler}};
}

Target file_target(std::string name, Profile profile) {
  const SourceInfo info{std::move(name), "stackwire://file", profile.format};
  return {.info = [info] { return info; },
          .files = {std::make_shared<const Profile>(std::move(profile))}};
}

const Target* Service::find(std::string_view id) const {
  const auto found = std::ranges::find(targets, id, &Target::id);
  return found == targets.end() ? nullptr : &*found;
}

std::vector<Target> with_all_sources(std::vector<Target> targets) {
  if (targets.size() == 1) return targets;
  Target all{.info = [] { return SourceInfo{"All sources", "stackwire://all", "mixed"}; }};
  for (const Target& target : targets) {
    std::ranges::copy(target.live, std::back_inserter(all.live));
    std::ranges::copy(target.files, std::back_inserter(all.files));
  }
  targets.insert(targets.begin(), std::move(all));
  return targets;
}

}  // namespace stackwire
