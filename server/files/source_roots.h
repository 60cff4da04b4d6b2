#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "profile/base/mutex.h"
#include "profile/base/time.h"
#include "server/files/file_rights.h"

namespace stackwire {

/// The folders of `--source-root`. Thread-safe.
class SourceRoots {
 public:
  /// Throws `Error` if one is not a folder.
  explicit SourceRoots(const std::vector<std::string>& folders);

  /// The file at an absolute path, if that lies under a root once its links are resolved.
  [[nodiscard]] OpenedFile open(const std::string& path) const;

  /// Opens the file under a root that corresponds to another machine's path, or to a relative path
  /// such as Java's `com/shop/Cart.java`. The path must end with the file's path below the root. A
  /// relative path may also be a suffix of exactly one file's path.
  [[nodiscard]] OpenedFile open_counterpart(const std::filesystem::path& path) const;

 private:
  [[nodiscard]] std::vector<std::string> files_named(const std::string& name) const;

  std::vector<std::filesystem::path> roots_;
  mutable Mutex mutex_;
  /// The paths of the source files under the roots, by file name.
  mutable std::multimap<std::string, std::string> listing_ STACKWIRE_GUARDED_BY(mutex_);
  mutable std::optional<Timestamp> listed_at_ STACKWIRE_GUARDED_BY(mutex_);
};

}  // namespace stackwire
