#pragma once

#include "profile/model/builder.h"
#include "profile/readers/input.h"

namespace stackwire {

/// The text that `perf script` prints.
bool is_perf_script(Input& input);
void read_perf_script(Input& input, ProfileBuilder& builder);

}  // namespace stackwire
