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

/// With the build id of a binary that was built from the file, it may ask a server, which is slow.
using FindSource = std::function<SourceText(const std::string& url, const std::string& build_id)>;

/// For each URL of machine code, the build id of a binary that was built from it.
std::unordered_map<std::string, std::string> build_ids_of_sources(const Profile& profile);

}  // namespace stackwire
