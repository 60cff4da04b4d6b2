#include "protocol/recording/source_text.h"

namespace stackwire {

std::unordered_map<std::string, std::string> build_ids_of_sources(const Profile& profile) {
  std::unordered_map<std::string, std::string> build_ids;
  std::vector<bool> is_done(profile.functions.size());
  for (const Location& location : profile.locations) {
    const std::string& build_id = profile[location.mapping].build_id;
    if (build_id.empty() || is_done[index_of(location.function)]) continue;
    is_done[index_of(location.function)] = true;
    build_ids.try_emplace(profile[location.function].url, build_id);
  }
  return build_ids;
}

}  // namespace stackwire
