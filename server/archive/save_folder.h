#pragma once

#include <filesystem>

#include "profile/base/log.h"
#include "server/archive/summary.h"

namespace stackwire {

/// The folder of `--save-dir`. Each recording is an ordinary trace file, plus a summary in a hidden
/// subfolder, so that a restart can list the recordings without reading the traces. The summary is
/// written first, and is valid only once its trace exists. All failures throw `Error`.
class SaveFolder {
 public:
  /// Makes the folder if it is missing, and fails if it cannot be written. Only this user can read
  /// the recordings in it afterwards, also those that were there already.
  explicit SaveFolder(std::filesystem::path path);

  /// Creates the summary folder if someone has removed it, and returns whether it was missing.
  [[nodiscard]] bool make_if_missing() const;

  /// Lists the recordings, oldest first. A missing or damaged summary is rebuilt from its trace. If
  /// the trace is unreadable too, it is logged and skipped.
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
