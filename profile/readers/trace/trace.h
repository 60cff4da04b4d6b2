#pragma once

#include "profile/model/builder.h"
#include "profile/readers/input.h"

namespace stackwire {

/// Trace Event JSON: what Chrome, DevTools, React Native and stackwire itself write.
bool is_trace(Input& input);
void read_trace(Input& input, ProfileBuilder& builder);

}  // namespace stackwire
