#pragma once

#include "profile/formats/input/input.h"
#include "profile/model/builder.h"

namespace stackwire {

/// The processed format, which the Firefox Profiler and samply write.
bool is_firefox_processed(Input& input);
/// Matches the processed format and the raw format that Firefox itself writes.
bool is_gecko(Input& input);
/// Reads the raw or the processed format, and puts all processes on one clock.
void read_gecko(Input& input, ProfileBuilder& builder);

}  // namespace stackwire
