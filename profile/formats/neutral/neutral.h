#pragma once

#include "profile/formats/input/input.h"
#include "profile/model/builder.h"

namespace stackwire {

/// The profile that any runtime can write: docs/neutral-profile.md.
bool is_neutral(Input& input);
/// Whether it is one that names its runtime or its process, as no other format does by those keys.
bool is_named_neutral(Input& input);
void read_neutral(Input& input, ProfileBuilder& builder);

}  // namespace stackwire
