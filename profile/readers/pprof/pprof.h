#pragma once

#include "profile/model/builder.h"
#include "profile/readers/input.h"

namespace stackwire {

/// pprof's `profile.proto`.
bool is_pprof(Input& input);
void read_pprof(Input& input, ProfileBuilder& builder);

}  // namespace stackwire
