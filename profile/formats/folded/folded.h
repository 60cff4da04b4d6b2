#pragma once

#include "profile/base/output_generator.h"
#include "profile/formats/reading/input.h"
#include "profile/model/builder.h"
#include "profile/model/profile.h"

namespace stackwire {

/// Lines of `outer;inner COUNT`, as flame graph tools take them.
bool is_folded(Input& input);
void read_folded(Input& input, ProfileBuilder& builder);

/// A line of `outer;inner COUNT` for each stack. With several threads, each is a root named as
/// py-spy names it. The count is of samples, or of microseconds where samples do not measure time.
OutputGenerator write_folded(std::shared_ptr<const Profile> profile);

}  // namespace stackwire
