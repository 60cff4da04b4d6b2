#pragma once

#include <functional>
#include <optional>
#include <string>
#include <unordered_map>

#include "profile/model/profile.h"

namespace stackwire {

/// The text of a frame's URL, or else why it is not served.
struct SourceText {
  std::optional<std::string> text;
  /// Sentences that give the reason, and the option that would help.
  std::string why_withheld;
};

/// Finds the source text for a URL. Given the build id of a binary built from that file, it may
/// query debuginfod, which is slow.
using FindSource = std::function<SourceText(const std::string& url, const std::string& build_id)>;

/// Maps each native source URL to the build id of a binary that was built from it.
std::unordered_map<std::string, std::string> build_ids_of_sources(const Profile& profile);

}  // namespace stackwire
