#pragma once

// Binaries, debug files and sources from the servers that DEBUGINFOD_URLS names. The cache, the
// timeouts and their variables are libdebuginfod's: see debuginfod-client-config(7).

#include <map>
#include <optional>
#include <string>

#include "profile/base/mutex.h"
#include "server/app/frontend.h"
#include "server/files/host_files.h"

namespace stackwire::app {

bool has_debuginfod_servers();

/// This machine's files, and then the servers'. A download blocks, so no live sampler may use this.
class DownloadingFiles final : public HostFiles {
 public:
  DownloadingFiles(Processes processes, std::vector<std::string> symfs, Frontend frontend)
      : HostFiles(processes, std::move(symfs)), frontend_(std::move(frontend)) {}

  [[nodiscard]] native::FileImages by_build_id(Part part,
                                               const std::string& build_id) const override;

 private:
  Frontend frontend_;
  /// Unwinding and naming ask for the same files, from two threads.
  mutable Mutex mutex_;
  mutable std::map<std::pair<Part, std::string>, std::optional<std::string>> downloads_
      STACKWIRE_GUARDED_BY(mutex_);
};

/// The text of a source file, as the binary with this build id was built from it.
std::optional<std::string> download_source(const std::string& build_id, const std::string& url,
                                           const Frontend& frontend);

}  // namespace stackwire::app
