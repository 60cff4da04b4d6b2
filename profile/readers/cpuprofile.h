#pragma once

#include "profile/model/builder.h"
#include "profile/readers/input.h"

namespace stackwire {

/// V8's `.cpuprofile`, old and new, bare or as the reply to `Profiler.stop`.
bool is_cpuprofile(Input& input);
void read_cpuprofile(Input& input, ProfileBuilder& builder);

}  // namespace stackwire
