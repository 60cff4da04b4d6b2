#pragma once

#include <string>
#include <string_view>

#include "profile/model/profile.h"

namespace stackwire {

/// A short text that changes when a source file is edited. It leaves out carriage returns and all
/// that is not ASCII, so a checkout with other line ends or another encoding has the same one.
std::string source_fingerprint(std::string_view text);

/// Whether `text` differs from what the file held when it was recorded. It is false if the profile
/// has no fingerprint of the file.
bool source_has_changed(const ProfileData& profile, std::string_view url, std::string_view text);

}  // namespace stackwire
