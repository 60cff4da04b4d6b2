#include "server/cli/commands/shown_sources.h"

#include <map>

#include "profile/model/source_fingerprint.h"

namespace stackwire::cli {

SourceLookup shown_sources(const Profile& profile,
                           std::function<std::optional<std::string>(const std::string& url)> read) {
  return [&profile, read = std::move(read),
          known = std::make_shared<std::map<std::string, ShownSource>>()](const std::string& url) {
    const auto [entry, is_new] = known->try_emplace(url);
    ShownSource& source = entry->second;
    if (std::optional<std::string> text = is_new ? read(url) : std::nullopt) {
      source.has_changed = source_has_changed(profile, url, *text);
      if (!source.has_changed) source.text = std::make_shared<const std::string>(std::move(*text));
    }
    return source;
  };
}

}  // namespace stackwire::cli
