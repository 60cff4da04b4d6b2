#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "profile/model/profile.h"

/// Finds a profile's source files on this machine, and checks that they are up to date.
namespace stackwire {

inline constexpr std::size_t kMaxSourceBytes = std::size_t{8} << 20;

bool lies_under(const std::filesystem::path& file, const std::filesystem::path& folder);

/// Whether the file has a source code extension. The check is needed because a `#line` directive
/// can put any path into debug information, even that of a private key.
bool looks_like_source(const std::filesystem::path& file);

/// Reads the source file that a profile names by URL or path, for the user's own terminal. If the
/// file is missing, ever shorter suffixes of its path are tried under each root.
std::optional<std::string> find_source(const std::string& url,
                                       const std::vector<std::string>& roots);

/// Warnings about local source files whose lines cannot be shown correctly: files that are newer
/// than their binary, and files that are withheld from DevTools.
Diagnostics source_diagnostics(const Profile& profile);

}  // namespace stackwire
