#pragma once

#include "profile/model/bytes.h"
#include "profile/model/profile.h"
#include "profile/readers/options.h"

namespace stackwire {

/// Reads a profile of any known format, which its content decides. Throws an `Error` that starts
/// with `name`.
Profile read_profile(const std::string& name, Bytes saved, ReadOptions options = {});

}  // namespace stackwire
