#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "profile/model/profile.h"

/// Finds and judges the source files of a profile on this machine.
namespace stackwire {

inline constexpr std::size_t kMaxSourceBytes = std::size_t{8} << 20;

bool lies_under(const std::filesystem::path& file, const std::filesystem::path& folder);

/// A `#line` directive can put any path into debug information, even that of a private key.
bool looks_like_source(const std::filesystem::path& file);

/// The text of the source file that a profile names by a URL or a path, for the user's own
/// terminal. A file that is not there is looked for under each root, by ever shorter endings of its
/// path.
std::optional<std::string> find_source(const std::string& url,
                                       const std::vector<std::string>& roots);

/// Sentences about source files on this machine whose lines cannot be shown truly: those that are
/// newer than the binary that was built from them, and those that DevTools is not given.
Diagnostics source_diagnostics(const Profile& profile);

}  // namespace stackwire
