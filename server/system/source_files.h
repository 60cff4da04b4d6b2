#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace stackwire {

/// Decides which files DevTools may read as source text. A profile can name any path, so a URL
/// alone opens nothing. Thread-safe.
class SourceFiles {
 public:
  /// Every file under one of the roots is served. Throws `Error` if one is no folder.
  explicit SourceFiles(const std::vector<std::string>& roots);

  /// Serves a file that the debug information of a running program names, if it is a source file.
  void allow_from_debug_info(const std::string& url);

  /// Serves the text that a runtime has given for one of its scripts.
  void add_text(const std::string& url, std::string text);

  [[nodiscard]] std::optional<std::string> text(const std::string& url) const;

 private:
  [[nodiscard]] bool may_serve(const std::string& url, const std::filesystem::path& real) const;

  std::vector<std::filesystem::path> roots_;
  mutable std::mutex mutex_;
  std::map<std::string, std::string> given_texts_;
  std::size_t given_bytes_ = 0;
  std::set<std::string> from_debug_info_;
  /// When the set above is full it moves here, so the URLs that were not named since are dropped.
  std::set<std::string> from_older_debug_info_;
};

}  // namespace stackwire
