#pragma once

#include "profile/model/builder.h"
#include "profile/readers/input.h"

namespace stackwire {

/// speedscope's own format, with sampled and evented profiles.
bool is_speedscope(Input& input);
void read_speedscope(Input& input, ProfileBuilder& builder);

}  // namespace stackwire
