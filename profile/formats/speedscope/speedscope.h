#pragma once

#include "profile/formats/reading/input.h"
#include "profile/model/builder.h"

namespace stackwire {

/// speedscope's own format, with sampled and evented profiles.
bool is_speedscope(Input& input);
void read_speedscope(Input& input, ProfileBuilder& builder);

}  // namespace stackwire
