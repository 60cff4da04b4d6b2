#pragma once

#include <filesystem>

#include "profile/base/log.h"
#include "server/archive/summary.h"

namespace stackwire {

/// The folder of `--save-dir`. A recording is an ordinary trace in it, and a summary in a hidden
/// folder below, so that a restart lists them without reading any trace. The summary is written
/// first and counts only once its trace is there. All failures throw `Error`.
class SaveFolder {
 public:
  /// Makes the folder if it is missing, and fails if it cannot be written. Only this user can read
  /// the recordings in it afterwards, also those that were there already.
  explicit SaveFolder(std::filesystem::path path);

  /// Returns whether the folder of summaries was missing, as after someone has removed it.
  [[nodiscard]] bool make_if_missing() const;

  /// Oldest first. A summary that is missing or damaged is made again from its trace. If that
  /// cannot be read either, it is logged and passed over.
  [[nodiscard]] std::vector<RecordingSummary> list(const Log& log) const;
  /// Returns the name of the trace, once that is on disk.
  [[nodiscard]] std::string save(RecordingSummary summary,
                                 const std::shared_ptr<const Profile>& profile) const;
  void save_summary(const RecordingSummary& summary) const;
  [[nodiscard]] Profile load(const RecordingSummary& summary) const;
  /// Whether the saved trace is just what `save` would write for `profile`. It does not throw.
  [[nodiscard]] bool holds(const RecordingSummary& summary, const Profile& profile) const;
  void remove(const RecordingSummary& summary) const;

 private:
  [[nodiscard]] std::filesystem::path summary_path(const std::string& file) const;
  [[nodiscard]] RecordingSummary summary_from_trace(const std::string& file,
                                                    std::string_view title) const;

  std::filesystem::path path_;
  std::filesystem::path summaries_;
};

}  // namespace stackwire
