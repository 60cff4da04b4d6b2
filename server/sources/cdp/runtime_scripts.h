#pragma once

#include <map>
#include <memory>
#include <string>

#include "profile/base/mutex.h"
#include "profile/formats/source_map/source_map.h"
#include "server/files/source_files.h"
#include "server/sources/remote/address.h"

namespace stackwire::remote {

/// What live JavaScript runtimes have told of the scripts that were sampled. Thread-safe.
class RuntimeScripts {
 public:
  explicit RuntimeScripts(std::shared_ptr<SourceFiles> files) : files_(std::move(files)) {}

  /// The same scripts, for the runtime at an address. Its maps are read with its user's rights.
  [[nodiscard]] std::shared_ptr<RuntimeScripts> of_runtime(const Address& address) const;

  void add_text(const std::string& url, std::string text) {
    files_->add_text(url, std::move(text));
  }

  /// `map_url` is the script's `sourceMappingURL`: a `data:` URL, or a file's. False if no map can
  /// be read there.
  bool add_map(const std::string& url, const std::string& map_url);

  /// With the original names, files and lines of the scripts that have a map. Where no runtime has
  /// named one, as for native samples, the script's file is read for it.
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
