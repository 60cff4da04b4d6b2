#pragma once

#include <memory>

#include "profile/query/selection.h"

namespace stackwire {

/// What a flame chart costs to show: a sample counts as one entry, or as the number of its frames
/// that the sample before does not have.
std::size_t count_entries(const Selection& selection);

/// Null if the selection has at most `max_entries`, or if that is 0. Otherwise a profile of the
/// shown metric in which each short stretch of a thread has become one of its samples, chosen so
/// that functions and labels keep their share. Each thread's total stays exact. The last of the
/// result's diagnostics says what was done.
std::shared_ptr<const Profile> downsample(const Selection& selection, std::size_t max_entries);

}  // namespace stackwire
