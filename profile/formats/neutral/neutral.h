#pragma once

#include "profile/formats/reading/input.h"
#include "profile/model/builder.h"

namespace stackwire {

/// The profile that any runtime can write: docs/neutral-profile.md.
bool is_neutral(Input& input);
void read_neutral(Input& input, ProfileBuilder& builder);

}  // namespace stackwire
