#pragma once

#include "profile/formats/input/input.h"
#include "profile/model/builder.h"

namespace stackwire {

/// A recording of the JDK Flight Recorder, from JDK 11 on.
bool is_jfr(Input& input);
void read_jfr(Input& input, ProfileBuilder& builder);

}  // namespace stackwire
