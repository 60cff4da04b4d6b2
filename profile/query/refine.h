#pragma once

#include "profile/formats/source_map/source_map.h"
#include "profile/model/profile.h"

namespace stackwire {

/// What a user can ask to have changed in a profile, whichever its source.
struct Refinement {
  /// If there are any, only samples with one of these tags are kept.
  std::vector<std::string> vm_tags, user_tags;
  /// Only this part is kept. Both count from the profile's start.
  std::optional<Duration> from, to;
  std::vector<SourceMap> source_maps;
  /// Whether each fiber becomes a thread.
  bool by_fiber = false;
};

/// The samples that are kept last as long as they did, so the time of the others is idle.
Profile refine(Profile profile, const Refinement& refinement);

}  // namespace stackwire
