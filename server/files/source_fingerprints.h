#pragma once

#include <chrono>
#include <string>
#include <unordered_map>

#include "profile/model/builder.h"
#include "server/files/source_files.h"

namespace stackwire {

/// Takes the fingerprints of the source files of one capture. Each is taken when its file is first
/// sampled, so that an edit during a long recording is noticed too.
class SourceFingerprints {
 public:
  /// Gives `batch` the fingerprint of the function's file, if `files` serves that. It warns of a
  /// script that was edited between the program's start and the capture's.
  void add(const Function& function, const Program& program, const SourceFiles& files,
           ProfileBuilder& batch);

 private:
  struct KnownFile {
    /// Empty if the file cannot be read.
    std::string fingerprint;
    /// The start time of the newest program that has used the file. A newer program may run a newer
    /// version.
    std::uint64_t start_ticks = 0;
  };

  [[nodiscard]] bool was_edited_while_running(const std::string& path,
                                              const Program& program) const;

  std::unordered_map<std::string, KnownFile> known_;
  std::chrono::system_clock::time_point started_ = std::chrono::system_clock::now();
  int warnings_left_ = 3;
};

}  // namespace stackwire
