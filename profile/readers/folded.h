#pragma once

#include "profile/model/builder.h"
#include "profile/readers/input.h"

namespace stackwire {

/// Lines of `outer;inner COUNT`, as flame graph tools take them.
bool is_folded(Input& input);
void read_folded(Input& input, ProfileBuilder& builder);

}  // namespace stackwire
