#pragma once

#include <string>

#include "profile/model/profile.h"

namespace stackwire {

/// What a filter can name in a profile, for menus: its metrics, threads and labels.
std::string choices_json(const Profile& profile);

}  // namespace stackwire
