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

/// Looks for files on this machine, and then on the debuginfod servers. Downloads block, so live
/// samplers must not use this.
class DownloadingFiles final : public HostFiles {
 public:
  DownloadingFiles(Processes processes, std::vector<std::string> symfs, Frontend frontend)
      : HostFiles(processes, std::move(symfs)), frontend_(std::move(frontend)) {}

  [[nodiscard]] native::FileImages by_build_id(Part part,
                                               const std::string& build_id) const override;

 private:
  Frontend frontend_;
  /// Unwinding and symbolization request the same files from two threads.
  mutable Mutex mutex_;
  mutable std::map<std::pair<Part, std::string>, std::optional<std::string>> downloads_
      STACKWIRE_GUARDED_BY(mutex_);
};

/// Downloads the version of a source file that the binary with this build id was built from.
std::optional<std::string> download_source(const std::string& build_id, const std::string& url,
                                           const Frontend& frontend);

}  // namespace stackwire::app
