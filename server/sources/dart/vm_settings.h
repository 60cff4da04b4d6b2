#pragma once

#include "server/sources/remote/rpc.h"

namespace stackwire::remote {

/// Switches on what sampling needs in a Dart VM, and knows how to put it back.
class VmSettings {
 public:
  /// Finds out what has to change, and changes nothing yet.
  void plan(Rpc& rpc, Duration interval, Timestamp deadline);
  /// The requests that put back what is planned, each with its `method` and its `params`.
  [[nodiscard]] const std::vector<Json>& undo_steps() const { return undo_; }
  /// Throws `Refused` if the VM has no profiler.
  void apply(Rpc& rpc, Timestamp deadline);
  /// Only sends the requests, and does not wait: a suspended VM acts on them when it resumes.
  void restore(Rpc& rpc);

  /// Whether `apply` makes isolates pause at their exit, so that stackwire must resume them. If
  /// they paused already, a debugger asked for that and will resume them itself.
  [[nodiscard]] bool pauses_for_us() const { return pauses_for_us_; }

 private:
  std::vector<Json> steps_;
  std::vector<Json> undo_;
  bool pauses_for_us_ = false;
};

}  // namespace stackwire::remote
