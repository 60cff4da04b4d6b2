#pragma once

#include "profile/model/profile.h"
#include "profile/writers/pieces.h"

namespace stackwire {

/// pprof's `profile.proto`, gzipped: samples and nanoseconds, labelled with thread and tags.
Pieces write_pprof(std::shared_ptr<const Profile> profile);

}  // namespace stackwire
