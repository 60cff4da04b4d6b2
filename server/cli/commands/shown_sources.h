#pragma once

#include "profile/render/calls_text.h"

namespace stackwire::cli {

/// Asks `read` once for each file, and says if its text is not the one that was recorded. The
/// profile must outlive the result.
SourceLookup shown_sources(const Profile& profile,
                           std::function<std::optional<std::string>(const std::string& url)> read);

}  // namespace stackwire::cli
