#pragma once

#include <list>
#include <string_view>

#include "profile/base/mutex.h"
#include "profile/query/filter.h"
#include "protocol/recording/target.h"
#include "server/archive/archive.h"

namespace stackwire::http::api {

/// Selections of kept recordings that are offered to DevTools. Chrome lets no address load a trace,
/// so each is a target whose every recording is that selection. Such a target holds no samples, and
/// is not listed. Thread-safe.
class Excerpts {
 public:
  explicit Excerpts(Archive& archive) : archive_(archive) {}

  /// Throws a `Failure` if the filter does not fit the recording, or there are too many.
  const Target& add(const RecordingSummary& summary, const Filter& filter);
  /// Null if there is none.
  [[nodiscard]] const Target* find(std::string_view id) const;

 private:
  Archive& archive_;
  mutable Mutex mutex_;
  /// Connections point to these, so none is ever removed.
  std::list<Target> targets_ STACKWIRE_GUARDED_BY(mutex_);
};

}  // namespace stackwire::http::api
