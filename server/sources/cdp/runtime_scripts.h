#pragma once

#include <map>
#include <memory>
#include <string>

#include "profile/base/mutex.h"
#include "profile/formats/source_map/source_map.h"
#include "server/files/source_files.h"
#include "server/sources/remote/address.h"

namespace stackwire::remote {

/// The text and source maps of sampled scripts, as reported by live JavaScript runtimes.
/// Thread-safe.
class RuntimeScripts {
 public:
  explicit RuntimeScripts(std::shared_ptr<SourceFiles> files) : files_(std::move(files)) {}

  /// A view of these scripts for the runtime at `address`, whose source maps are read with its
  /// user's rights.
  [[nodiscard]] std::shared_ptr<RuntimeScripts> of_runtime(const Address& address) const;

  void add_text(const std::string& url, std::string text) {
    files_->add_text(url, std::move(text));
  }

  /// `map_url` is the script's `sourceMappingURL`: a `data:` URL, or a file's. False if no map can
  /// be read there.
  bool add_map(const std::string& url, const std::string& map_url);

  /// Applies source maps to restore original names, files and lines. If no runtime has reported a
  /// script's map, as with native sampling, the script's file is searched for one.
  [[nodiscard]] Profile restore(Profile profile);

 private:
  struct Maps {
    Mutex mutex;
    std::map<std::string, SourceMap> by_script STACKWIRE_GUARDED_BY(mutex);
  };

  std::shared_ptr<SourceFiles> files_;
  std::shared_ptr<Maps> maps_ = std::make_shared<Maps>();
  std::optional<Address> runtime_;
};

}  // namespace stackwire::remote
