#pragma once

#include "profile/model/builder.h"
#include "profile/readers/input.h"

namespace stackwire {

/// The profile that any runtime can write: docs/neutral-profile.md.
bool is_neutral(Input& input);
void read_neutral(Input& input, ProfileBuilder& builder);

}  // namespace stackwire
