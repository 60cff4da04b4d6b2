#pragma once

#include <memory>

#include "profile/model/profile.h"

namespace stackwire {

/// What a flame chart costs to show: a sample counts as one entry, or as the number of its frames
/// that the sample before does not have.
std::size_t count_entries(const Profile& profile);

/// `profile` itself if it has at most `max_entries`, or if that is 0. Otherwise each short stretch
/// of a thread becomes one of its samples, chosen so that functions and tags keep their share. Busy
/// time stays exact. The last of the result's warnings says what was done.
std::shared_ptr<const Profile> thin(std::shared_ptr<const Profile> profile,
                                    std::size_t max_entries);

}  // namespace stackwire
