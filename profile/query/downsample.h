#pragma once

#include <memory>

#include "profile/query/selection.h"

namespace stackwire {

/// The number of entries in a flame chart of the selection. A sample adds one for each frame that
/// the previous sample lacks, and at least one.
std::size_t count_entries(const Selection& selection);

/// Returns a profile of the shown metric in which each short interval of a thread is one sample,
/// chosen so that functions and labels keep their share. Each thread's total stays exact, and the
/// last diagnostic says what was done. Returns null if the selection has at most `max_entries`, or
/// if that is 0.
std::shared_ptr<const Profile> downsample(const Selection& selection, std::size_t max_entries);

}  // namespace stackwire
