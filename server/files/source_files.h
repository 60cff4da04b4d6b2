#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "profile/base/bytes.h"
#include "profile/base/mutex.h"
#include "protocol/recording/source_text.h"
#include "server/files/program.h"
#include "server/files/source_roots.h"

namespace stackwire {

/// Decides which files DevTools may read as source text. A profile can name any path, so a URL
/// alone opens nothing. Thread-safe.
class SourceFiles {
 public:
  /// Every file under one of the roots is served. Throws `Error` if a root is not a folder.
  explicit SourceFiles(const std::vector<std::string>& roots) : roots_(roots) {}

  /// Serves a file that the debug information of a running program names, if it is a source file
  /// that the program could read. That is checked whenever the file is read.
  void allow_from_debug_info(const std::string& url, const Program& program = Program::unknown());
  /// Serves a file that the source map of a script names, for the programs that ran the script.
  void allow_from_source_map(const std::string& url, const std::string& script_url);

  /// Reads a script or its source map, with the rights of the programs that ran the script.
  [[nodiscard]] std::optional<Bytes> read_for_script(const std::string& script_url,
                                                     const std::string& path,
                                                     std::size_t max_bytes) const;

  /// Serves the text that a runtime has given for one of its scripts.
  void add_text(const std::string& url, std::string text);

  /// Whether the reason for a withheld file names --source-root. An embedded server has no options.
  enum class Advice : std::uint8_t { source_root, none };
  [[nodiscard]] SourceText find(const std::string& url, Advice advice = Advice::source_root) const;

 private:
  /// The most recent come first.
  using Programs = std::vector<Program>;

  [[nodiscard]] Programs programs_naming(const std::string& url) const;
  [[nodiscard]] Programs programs_running(const std::string& script_url) const;
  /// On failure, sets `reason`.
  [[nodiscard]] OpenedFile open_source(const std::string& url, std::string& reason) const;

  SourceRoots roots_;
  mutable Mutex mutex_;
  std::map<std::string, std::string> given_texts_ STACKWIRE_GUARDED_BY(mutex_);
  std::size_t given_bytes_ STACKWIRE_GUARDED_BY(mutex_) = 0;
  std::map<std::string, Programs> from_debug_info_ STACKWIRE_GUARDED_BY(mutex_);
  /// When the map above is full, it is moved here. That drops the URLs that have not been seen
  /// since the last move.
  std::map<std::string, Programs> from_older_debug_info_ STACKWIRE_GUARDED_BY(mutex_);
};

}  // namespace stackwire
