#pragma once

#include "profile/base/output_generator.h"
#include "profile/formats/reading/input.h"
#include "profile/model/builder.h"
#include "profile/model/profile.h"

namespace stackwire {

/// pprof's `profile.proto`.
bool is_pprof(Input& input);
void read_pprof(Input& input, ProfileBuilder& builder);

/// pprof's `profile.proto`, gzipped: samples and nanoseconds, labelled with thread and tags.
OutputGenerator write_pprof(std::shared_ptr<const Profile> profile);

}  // namespace stackwire
