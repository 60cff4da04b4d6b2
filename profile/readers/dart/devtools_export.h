#pragma once

#include "profile/model/builder.h"
#include "profile/readers/input.h"

namespace stackwire {

/// What the CPU profiler and the performance page of Dart DevTools export.
bool is_dart_devtools(Input& input);
void read_dart_devtools(Input& input, ProfileBuilder& builder);

}  // namespace stackwire
