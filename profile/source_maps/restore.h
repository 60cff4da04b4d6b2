#pragma once

#include "profile/model/copy.h"
#include "profile/source_maps/source_map.h"

namespace stackwire {

/// Sets `options` so that a copy of `profile` has the original names, files and lines. Warns in
/// `builder` of a map that fits no script. The maps must outlive the options.
void restore_sources(const Profile& profile, std::span<const SourceMap> maps, CopyOptions& options,
                     ProfileBuilder& builder);

}  // namespace stackwire
