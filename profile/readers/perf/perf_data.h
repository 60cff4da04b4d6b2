#pragma once

#include "profile/model/builder.h"
#include "profile/readers/input.h"

namespace stackwire {

/// What Linux perf and OpenHarmony's hiperf record, as a file or through a pipe.
bool is_perf_data(Input& input);
void read_perf_data(Input& input, ProfileBuilder& builder);

}  // namespace stackwire
