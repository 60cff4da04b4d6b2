#pragma once

#include <list>
#include <string_view>

#include "profile/base/mutex.h"
#include "profile/query/filter.h"
#include "protocol/recording/target.h"
#include "server/archive/archive.h"

namespace stackwire::http::api {

/// Selections of archived recordings, offered to DevTools. Chrome cannot load a trace from a URL,
/// so each selection becomes a target that returns it whenever it is recorded. These targets hold
/// no samples and are not listed. Thread-safe.
class Excerpts {
 public:
  explicit Excerpts(Archive& archive) : archive_(archive) {}

  /// Throws a `Failure` if the filter is invalid for the recording, or there are too many
  /// selections.
  const Target& add(const RecordingSummary& summary, const Filter& filter);
  /// Returns the target with this id, or null.
  [[nodiscard]] const Target* find(std::string_view id) const;

 private:
  Archive& archive_;
  mutable Mutex mutex_;
  /// Connections point to these, so none is ever removed.
  std::list<Target> targets_ STACKWIRE_GUARDED_BY(mutex_);
};

}  // namespace stackwire::http::api
