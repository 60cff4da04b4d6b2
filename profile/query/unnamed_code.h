#pragma once

#include "profile/model/profile.h"

namespace stackwire {

/// If much of the profile's cost lies in code without symbols, adds a diagnostic that says in which
/// library. It replaces the one that an earlier call added.
void warn_of_unnamed_code(Profile& profile);

}  // namespace stackwire
