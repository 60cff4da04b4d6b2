#pragma once

#include "profile/model/profile.h"
#include "profile/writers/pieces.h"

namespace stackwire {

/// A line of `outer;inner COUNT` for each stack. With several threads, each is a root named as
/// py-spy names it. The count is of samples, or of microseconds where samples do not measure time.
Pieces write_folded(std::shared_ptr<const Profile> profile);

}  // namespace stackwire
