#pragma once

#include "profile/render/calls_text.h"

namespace stackwire::cli {

/// Returns a lookup that calls `read` once per file, and reports whether the file has changed since
/// the recording. The profile must outlive the lookup.
SourceLookup shown_sources(const Profile& profile,
                           std::function<std::optional<std::string>(const std::string& url)> read);

}  // namespace stackwire::cli
