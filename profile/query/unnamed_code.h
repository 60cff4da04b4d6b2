#pragma once

#include "profile/model/profile.h"

namespace stackwire {

/// If much of the profile's cost lies in code without symbols, adds a warning that says in which
/// library, and how to get its names. One that the profile had from before is taken away.
void warn_of_unnamed_code(Profile& profile);

}  // namespace stackwire
