#include "profile/query/hidden_frames.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <utility>

namespace stackwire {

Profile without_frames(Profile profile, const std::vector<bool>& is_hidden,
                       const std::string& placeholder) {
  const std::vector<StackNode> old = std::exchange(profile.stacks, std::vector<StackNode>(1));
  boost::unordered_flat_map<std::pair<StackId, LocationId>, StackId> known;
  const auto push = [&](StackId caller, LocationId location) {
    const auto [entry, added] =
        known.try_emplace({caller, location}, StackId(profile.stacks.size()));
    if (added) profile.stacks.push_back({caller, location});
    return entry->second;
  };

  std::vector<StackId> new_ids(old.size());
  for (std::size_t i = 1; i < old.size(); ++i) {
    const StackId caller = new_ids[index_of(old[i].caller)];
    const LocationId location = old[i].location;
    new_ids[i] = is_hidden[index_of(profile[location].function)] ? caller : push(caller, location);
  }

  profile.locations.push_back({FunctionId(profile.functions.size())});
  profile.functions.push_back({.kind = FunctionKind::label, .name = placeholder});
  const StackId all_hidden = push(StackId::idle, LocationId(profile.locations.size() - 1));
  std::replace(new_ids.begin() + 1, new_ids.end(), StackId::idle, all_hidden);

  for (Thread& thread : profile.threads) {
    for (Samples& samples : thread.streams) samples.replace_stacks(new_ids);
    for (Wait& wait : thread.waits) wait.stack = new_ids[index_of(wait.stack)];
    for (Block& block : thread.blocks) block.stack = new_ids[index_of(block.stack)];
  }
  return profile;
}

}  // namespace stackwire
