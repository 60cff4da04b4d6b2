#pragma once

#include "profile/formats/input/input.h"
#include "profile/model/builder.h"

namespace stackwire {

/// The profile that any runtime can write: docs/reference/neutral-profile.md.
bool is_neutral(Input& input);
/// Whether the input has `samples` and either `runtimeName` or `processId`, which no other format
/// has.
bool is_named_neutral(Input& input);
void read_neutral(Input& input, ProfileBuilder& builder);

}  // namespace stackwire
