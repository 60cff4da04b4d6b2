#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "profile/base/mutex.h"
#include "protocol/recording/target.h"
#include "server/archive/archive.h"

namespace stackwire::http::api {

/// Maps each file target to the recording that was made from it. A file does not change, so opening
/// it again gives the same recording. Thread-safe.
class OpenedFiles {
 public:
  explicit OpenedFiles(Archive& archive) : archive_(archive) {}

  /// Nothing if the target was never opened, or its recording has gone.
  [[nodiscard]] std::optional<RecordingSummary> find(const Target& target) const {
    const MutexLock lock(mutex_);
    const auto found = recording_ids_.find(target.id);
    return found == recording_ids_.end() ? std::nullopt : archive_.find(found->second);
  }

  RecordingSummary add(const Target& target, std::shared_ptr<const Profile> profile) {
    RecordingSummary summary =
        archive_.add_once(std::move(profile), target.info().title, "snapshot");
    const MutexLock lock(mutex_);
    recording_ids_[target.id] = summary.id;
    return summary;
  }

 private:
  Archive& archive_;
  mutable Mutex mutex_;
  /// Recording ids, keyed by target id.
  std::map<std::string, std::string> recording_ids_ STACKWIRE_GUARDED_BY(mutex_);
};

}  // namespace stackwire::http::api
