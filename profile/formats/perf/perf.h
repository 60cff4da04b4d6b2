#pragma once

#include "profile/formats/input/input.h"
#include "profile/model/builder.h"

namespace stackwire {

/// What Linux perf and OpenHarmony's hiperf record, as a file or through a pipe.
bool is_perf_data(Input& input);
void read_perf_data(Input& input, ProfileBuilder& builder);

/// The text that `perf script` prints.
bool is_perf_script(Input& input);
void read_perf_script(Input& input, ProfileBuilder& builder);

}  // namespace stackwire
