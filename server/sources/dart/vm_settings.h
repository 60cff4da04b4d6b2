#pragma once

#include "server/sources/remote/rpc.h"

namespace stackwire::remote {

/// Changes the Dart VM settings that sampling needs, and restores them afterwards.
class VmSettings {
 public:
  /// Finds out what has to change, and changes nothing yet.
  void plan(Rpc& rpc, Duration interval, Timestamp deadline);
  /// The requests that undo the planned changes, each with its `method` and `params`.
  [[nodiscard]] const std::vector<Json>& undo_steps() const { return undo_; }
  /// Throws `Refused` if the VM has no profiler.
  void apply(Rpc& rpc, Timestamp deadline);
  /// Only sends the requests, and does not wait: a suspended VM acts on them when it resumes.
  void restore(Rpc& rpc);

  /// Whether `apply` makes isolates pause on exit, in which case stackwire must resume them. If
  /// they already paused on exit, a debugger requested that and will resume them itself.
  [[nodiscard]] bool pauses_for_us() const { return pauses_for_us_; }

 private:
  std::vector<Json> steps_;
  std::vector<Json> undo_;
  bool pauses_for_us_ = false;
};

}  // namespace stackwire::remote
